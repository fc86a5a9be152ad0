from libc.stdint cimport uint64_t


cdef inline uint64_t fold(uint64_t key, uint64_t counter) noexcept nogil:
    """As `streams.fold`."""
    cdef uint64_t mixed = key + (counter + 1) * 0x9E3779B97F4A7C15ULL
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBULL
    return mixed ^ (mixed >> 31)


cdef inline double next_uniform(uint64_t* state) noexcept nogil:
    """The next number in [0, 1) of a SplitMix64 stream."""
    cdef uint64_t mixed = fold(state[0], 0)
    state[0] += 0x9E3779B97F4A7C15ULL
    return (mixed >> 11) * (1.0 / 9007199254740992.0)
