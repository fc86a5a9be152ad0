from libc.stdint cimport uint64_t


cdef inline double next_uniform(uint64_t* state) noexcept nogil:
    """The next number in [0, 1) of a SplitMix64 stream."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t mixed = state[0]
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBULL
    return ((mixed ^ (mixed >> 31)) >> 11) * (1.0 / 9007199254740992.0)
