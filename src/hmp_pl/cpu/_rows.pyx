"""Copies and compares the rows of arrays, where numpy and torch would take a call for each array, or one thread."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from hmp_pl.cpu._cores cimport share
from hmp_pl.cpu._numeric cimport start_of

import numpy as np

cdef enum:
    LEAST_BYTES_IN_PART = 1 << 17  # fewer do not repay handing them over

cdef struct Copy:
    const char* source
    char* target
    size_t row_size

cdef struct Job:
    Copy* copies
    int num_copies, num_parts
    int64_t count
    const int64_t* source_rows
    const int64_t* target_rows


cdef void copy_part(void* given, int part) noexcept nogil:
    cdef Job* job = <Job*>given
    cdef int64_t i, start = job.count * part // job.num_parts, stop = job.count * (part + 1) // job.num_parts
    cdef Copy copy
    for copy in job.copies[:job.num_copies]:
        if job.source_rows == NULL and job.target_rows == NULL:
            i = start * copy.row_size
            memcpy(copy.target + i, copy.source + i, (stop - start) * copy.row_size)
            continue
        for i in range(start, stop):
            memcpy(
                copy.target + (job.target_rows[i] if job.target_rows else i) * copy.row_size,
                copy.source + (job.source_rows[i] if job.source_rows else i) * copy.row_size,
                copy.row_size,
            )


cdef int check_rows(array, const int64_t* rows, int64_t count) except -1:
    cdef int64_t i, length = len(array)
    if rows == NULL and length != count:
        raise ValueError(f"an array has {length} rows, and {count} were expected")
    for i in range(count if rows else 0):
        if not 0 <= rows[i] < length:
            raise IndexError(f"row {rows[i]} is not among the {length} of an array")
    return 0


def copy_rows(sources, targets, *, source_rows=None, target_rows=None, int threads=1):
    """`target[target_rows] = source[source_rows]` for each pair. The targets are contiguous, and overlap nothing."""
    cdef Job job = Job(NULL, 0, 1, len(sources[0]), NULL, NULL)
    cdef size_t row_size, size = 0
    cdef list held = []
    if source_rows is not None:
        source_rows = np.ascontiguousarray(source_rows, np.int64)
        job.source_rows, job.count = <int64_t*>start_of(source_rows), source_rows.size
    if target_rows is not None:
        target_rows = np.ascontiguousarray(target_rows, np.int64).reshape(job.count)
        job.target_rows = <int64_t*>start_of(target_rows)
    if job.count == 0:
        return
    job.copies = <Copy*>PyMem_Malloc(len(sources) * sizeof(Copy))
    if job.copies == NULL:
        raise MemoryError
    try:
        for source, target in zip(sources, targets, strict=True):
            held.append(source := np.ascontiguousarray(source, target.dtype))
            if source.shape[1:] != target.shape[1:]:
                raise ValueError(f"rows of shape {source.shape[1:]} do not fit rows of shape {target.shape[1:]}")
            check_rows(source, job.source_rows, job.count)
            check_rows(target, job.target_rows, job.count)
            row_size = source.nbytes // len(source)
            job.copies[job.num_copies] = Copy(<char*>start_of(source), <char*>start_of(target), row_size)
            size += job.count * row_size
            job.num_copies += 1
        job.num_parts = max(1, min(threads, <int64_t>(size // LEAST_BYTES_IN_PART)))
        share(copy_part, &job, job.num_parts)
    finally:
        PyMem_Free(job.copies)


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
