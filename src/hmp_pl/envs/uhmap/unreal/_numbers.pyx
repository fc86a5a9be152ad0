"""Reads a reply's distance matrix, which at 50 v 50 is ten thousand numbers and most of the text."""

from libc.math cimport INFINITY, pow
from libc.stdint cimport uint64_t
from libc.string cimport strncmp

cdef enum:
    EXACT_POWERS = 23  # of ten, in a double

cdef double[EXACT_POWERS] POWERS = [float(10**power) for power in range(int(EXACT_POWERS))]
cdef const uint64_t ROOM_FOR_A_DIGIT = 100_000_000_000_000_000


cdef inline bint is_digit(char letter) noexcept nogil:
    return c'0' <= letter <= c'9'


cdef inline const char* skip_space(const char* at) noexcept nogil:
    while at[0] == c' ' or at[0] == c'\n' or at[0] == c'\r' or at[0] == c'\t':
        at += 1
    return at


cdef inline const char* read_number(const char* at, float* out) noexcept nogil:
    """Where the number ends, or NULL if there is none."""
    cdef uint64_t digits = 0
    cdef int power = 0, exponent = 0
    cdef bint negative = at[0] == c'-', shrinks
    cdef double value
    at += negative
    if not is_digit(at[0]):
        out[0] = INFINITY
        return at + 8 if strncmp(at, "Infinity", 8) == 0 else NULL
    while is_digit(at[0]):
        if digits < ROOM_FOR_A_DIGIT:
            digits = 10 * digits + (at[0] - c'0')
        else:
            power += 1
        at += 1
    if at[0] == c'.':
        at += 1
        if not is_digit(at[0]):
            return NULL
        while is_digit(at[0]):
            if digits < ROOM_FOR_A_DIGIT:
                digits = 10 * digits + (at[0] - c'0')
                power -= 1
            at += 1
    if at[0] == c'e' or at[0] == c'E':
        shrinks = at[1] == c'-'
        at += 1 + (shrinks or at[1] == c'+')
        if not is_digit(at[0]):
            return NULL
        while is_digit(at[0]):
            exponent = min(10 * exponent + (at[0] - c'0'), 1000)
            at += 1
        power += -exponent if shrinks else exponent
    if -EXACT_POWERS < power <= 0:
        value = digits / POWERS[-power]
    else:
        value = digits * pow(10, power) if digits else 0
    out[0] = -value if negative else value
    return at


def read_numbers(bytes text not None, Py_ssize_t start, float[::1] out):
    """Fill `out` from the JSON array whose items begin at `start`.

    Returns the index of the closing bracket, or -1 unless the array holds exactly that many numbers.
    """
    cdef const char* first = text  # ends in a NUL, at which every loop above stops
    cdef const char* at
    cdef Py_ssize_t index
    if not 0 <= start <= len(text):
        return -1
    at = skip_space(first + start)
    for index in range(out.shape[0]):
        if index:
            if at[0] != c',':
                return -1
            at = skip_space(at + 1)
        at = read_number(at, &out[index])
        if at == NULL:
            return -1
        at = skip_space(at)
    return at - first if at[0] == c']' else -1
