"""Finds the distinct rows of an array by hashing, where numpy would sort them."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from hmp_pl.cpu._numeric cimport start_of

import numpy as np


def distinct_rows(array):
    """The first of each set of equal rows, in their order; and each row's place among those."""
    array = np.ascontiguousarray(array)
    cdef int64_t row, slot, count = 0, length = len(array), num_slots = 2 << int(length).bit_length()
    cdef size_t i, row_size = array.nbytes // max(length, 1)
    room = np.zeros(2 * length + num_slots, np.int64)
    cdef const uint8_t* rows = <uint8_t*>start_of(array)
    cdef int64_t* first = <int64_t*>start_of(room)
    cdef int64_t* places = first + length
    cdef int64_t* slots = places + length  # a hash table of places, counted from 1
    cdef uint64_t code
    for row in range(length):
        code = 0
        for i in range(row_size):
            code = code * 31 + rows[row * row_size + i]
        slot = (code * 0x9E3779B97F4A7C15ULL >> 32) & (num_slots - 1)
        while slots[slot] and memcmp(rows + row * row_size, rows + first[slots[slot] - 1] * row_size, row_size):
            slot = (slot + 1) & (num_slots - 1)
        if not slots[slot]:
            first[count], slots[slot] = row, count + 1
            count += 1
        places[row] = slots[slot] - 1
    return room[:count], room[length : 2 * length]
