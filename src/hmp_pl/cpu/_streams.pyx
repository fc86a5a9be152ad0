"""The arithmetic of `streams`, which gives the arrays their types and shapes."""

from libc.stdint cimport uint64_t

from hmp_pl.cpu._numeric cimport start_of
from hmp_pl.cpu._splitmix cimport fold, next_uniform


def fill_folded(keys_, counters_, out_):
    """The keys, and the counters, are one or as many as `out`."""
    cdef const uint64_t* keys = <uint64_t*>start_of(keys_)
    cdef const uint64_t* counters = <uint64_t*>start_of(counters_)
    cdef uint64_t* out = <uint64_t*>start_of(out_)
    cdef Py_ssize_t i, key_step = keys_.size > 1, counter_step = counters_.size > 1, count = out_.size
    for i in range(count):
        out[i] = fold(keys[i * key_step], counters[i * counter_step])


def fill_uniform(keys_, Py_ssize_t count, out_):
    cdef const uint64_t* keys = <uint64_t*>start_of(keys_)
    cdef double* out = <double*>start_of(out_)
    cdef Py_ssize_t key, i, num_keys = keys_.size
    cdef uint64_t state
    for key in range(num_keys):
        state = keys[key]
        for i in range(count):
            out[key * count + i] = next_uniform(&state)
