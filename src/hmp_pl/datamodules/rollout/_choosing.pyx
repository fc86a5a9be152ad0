"""From logits to actions. `choosing_kernel.py` gives the arrays their types and shapes."""

from libc.math cimport INFINITY, isfinite, logf
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc

from hmp_pl.cpu._cores cimport share
from hmp_pl.cpu._numeric cimport exponentials, start_of

import numpy as np

cdef enum:
    BLOCK = 64  # samples
    LEAST_LOGITS_IN_PART = 4096

cdef struct Head:  # its pointers are to the first sample's entries
    const float* logits
    const uint8_t* legal
    const uint8_t* greedy
    const double* draws
    const double* resonance
    const double* lapses
    int64_t* actions
    float* log_probs
    double* probs
    Py_ssize_t num_samples, num_actions, num_heads
    int size, num_parts
    float* room  # [part, BLOCK, size]
    bint is_finite


cdef inline int shift(const float* logits, const uint8_t* legal, float* out, int size) noexcept nogil:
    """Writes the legal logits less their greatest, and returns which that is. No branch depends on them."""
    cdef float top = -INFINITY
    cdef float[2] masked
    cdef int action, best = 0
    masked[0] = -INFINITY
    for action in range(size):
        masked[1] = logits[action]
        out[action] = masked[legal[action] != 0]
        top = out[action] if out[action] > top else top
    for action in range(size - 1, -1, -1):
        out[action] -= top
        best += (action - best) & -<int>(out[action] >= 0)
    return best


cdef inline int drawn(const double* probs, int size, double draw) noexcept nogil:
    cdef int action, passed = 0, last = size - 1
    cdef double total = 0
    for action in range(size):
        total += probs[action]
        passed += total <= draw
    if passed < size:
        return passed
    while last and not probs[last] > 0:  # rounding has left the total below the draw
        last -= 1
    return last


cdef inline int any_legal(const uint8_t* legal, int size, double draw) noexcept nogil:
    cdef int action, count = 0, seen = 0, passed = 0
    for action in range(size):
        count += legal[action]
    for action in range(size - 1):
        seen += legal[action]
        passed += seen <= draw * count
    return passed


cdef inline bint choose_one(const Head* head, Py_ssize_t sample, float* weights, int best) noexcept nogil:
    cdef Py_ssize_t at = sample * head.num_actions, place = sample * head.num_heads
    cdef int action, size = head.size
    cdef float rest = weights[best] - 1  # 0, unless the policy is not finite
    weights[best] = 0
    for action in range(size):
        rest += weights[action]
    if not isfinite(rest):
        return False
    cdef double eta = head.resonance[2 * sample], min_prob = head.resonance[2 * sample + 1]
    cdef double top = max((1 / (1 + <double>rest) - eta) / (1 - eta), min_prob) if rest else 1
    cdef double scale = (1 - top) / rest if rest else 0
    cdef double* probs = head.probs + at
    for action in range(size):
        probs[action] = weights[action] * scale
    probs[best] = top
    if head.lapses[place] >= 0:
        head.actions[place] = any_legal(head.legal + at, size, head.lapses[place])
    else:
        head.actions[place] = best if head.greedy[sample] else drawn(probs, size, head.draws[place])
    head.log_probs[place] = head.logits[at + head.actions[place]] - head.logits[at + best] - logf(1 + rest)
    return True


cdef void choose_part(void* job, int part) noexcept nogil:
    cdef Head* head = <Head*>job
    cdef Py_ssize_t at, start = head.num_samples * part // head.num_parts
    cdef Py_ssize_t stop = head.num_samples * (part + 1) // head.num_parts
    cdef int i, count, size = head.size
    cdef int[BLOCK] best
    cdef float* weights = head.room + <size_t>part * BLOCK * size
    while start < stop:
        count = min(stop - start, <Py_ssize_t>BLOCK)
        for i in range(count):
            at = (start + i) * head.num_actions
            best[i] = shift(head.logits + at, head.legal + at, weights + i * size, size)
        exponentials(weights, weights, count * size)
        for i in range(count):
            if not choose_one(head, start + i, weights + i * size, best[i]):
                head.is_finite = False
        start += count


def fill_choices(int threads, tuple head_sizes, logits, legal, greedy, draws, resonance, lapses):
    """The arrays of a `Choice`, or None if a policy is not finite."""
    actions, log_probs, probs = np.empty(draws.shape, np.int64), np.empty(draws.shape, np.float32), np.empty(legal.shape)
    cdef Head head
    head.logits, head.legal = <float*>start_of(logits), <uint8_t*>start_of(legal)
    head.greedy, head.draws = <uint8_t*>start_of(greedy), <double*>start_of(draws)
    head.actions, head.log_probs = <int64_t*>start_of(actions), <float*>start_of(log_probs)
    head.resonance, head.lapses = <double*>start_of(resonance), <double*>start_of(lapses)
    head.probs, head.is_finite = <double*>start_of(probs), True
    (head.num_samples, head.num_actions), head.num_heads = logits.shape, len(head_sizes)
    for size in head_sizes:
        head.size = size
        head.num_parts = max(1, min(threads, head.num_samples * head.size // LEAST_LOGITS_IN_PART))
        head.room = <float*>malloc(sizeof(float) * head.num_parts * BLOCK * head.size)
        if head.room == NULL:
            raise MemoryError
        share(choose_part, &head, head.num_parts)
        free(head.room)
        head.logits, head.legal, head.probs = head.logits + head.size, head.legal + head.size, head.probs + head.size
        head.draws, head.actions, head.log_probs = head.draws + 1, head.actions + 1, head.log_probs + 1
        head.lapses += 1
    return (actions, log_probs, probs) if head.is_finite else None
