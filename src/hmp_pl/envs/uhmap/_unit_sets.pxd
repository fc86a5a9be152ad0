# Sets of units, with one bit for each UID. They are walked in UID order, which the rules depend on.
# Loops treat the first word apart, so that a world of up to 64 units never enters them.

from libc.stdint cimport uint64_t

cdef extern from * nogil:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static __inline int hmp_lowest_bit(uint64_t bits) { unsigned long bit; _BitScanForward64(&bit, bits); return bit; }
    #else
    #define hmp_lowest_bit __builtin_ctzll
    #endif
    """
    int lowest_bit "hmp_lowest_bit"(uint64_t bits)

ctypedef uint64_t Word

cdef enum:
    MAX_UNITS = 1024
    MAX_WORDS = 16

cdef struct Walk:
    const Word* members
    Word left  # of the present word
    int word
    int num_words
    int uid


cdef inline int count_words(int num_units) noexcept nogil:
    return (num_units + 63) // 64


cdef inline void add(Word* members, unsigned int uid) noexcept nogil:
    members[uid >> 6] |= <Word>1 << (uid & 63)


cdef inline void add_if(Word* members, unsigned int uid, bint condition) noexcept nogil:
    members[uid >> 6] |= <Word>(condition != 0) << (uid & 63)


cdef inline void discard(Word* members, unsigned int uid) noexcept nogil:
    members[uid >> 6] &= ~(<Word>1 << (uid & 63))


cdef inline void clear(Word* members, int num_words) noexcept nogil:
    cdef int word
    members[0] = 0
    for word in range(1, num_words):
        members[word] = 0


cdef inline void intersect(Word* both, const Word* these, const Word* those, int num_words) noexcept nogil:
    cdef int word
    both[0] = these[0] & those[0]
    for word in range(1, num_words):
        both[word] = these[word] & those[word]


cdef inline Walk walk_through(const Word* members, int num_words) noexcept nogil:
    return Walk(members, members[0], 0, num_words, 0)


cdef inline bint walk_on(Walk* walk) noexcept nogil:
    """Go to the next member, `walk.uid`; false after the last. Meanwhile, only that member may be discarded."""
    while not walk.left:
        walk.word += 1
        if walk.word >= walk.num_words:
            return False
        walk.left = walk.members[walk.word]
    walk.uid = 64 * walk.word + lowest_bit(walk.left)
    walk.left &= walk.left - 1
    return True
