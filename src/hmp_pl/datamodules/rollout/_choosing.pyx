"""From logits to actions."""

from libc.math cimport INFINITY, isfinite, logf
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free, malloc

from hmp_pl.cpu._cores cimport share
from hmp_pl.cpu._numeric cimport exponentials, start_of

import numpy as np

cdef enum:
    BLOCK = 64  # samples
    LEAST_LOGITS_IN_PART = 4096

cdef struct Head:  # its pointers are to the entries of the first sample, or of the first agent
    const int64_t* samples
    const float* logits
    const double* ways
    const uint8_t* legal
    const uint8_t* resonant
    const double* draws
    const double* lapses
    int64_t* actions
    float* log_probs
    Py_ssize_t num_samples, num_agents, num_actions, num_heads
    int number, size, num_parts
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


cdef inline int drawn(const float* weights, int size, int best, double top, double scale, double draw) noexcept nogil:
    """The best action has the probability `top`, and each other its weight times `scale`."""
    cdef int action, passed = 0, last = size - 1
    cdef double total = 0
    for action in range(size):
        total += weights[action] * scale + top * (action == best)
        passed += total <= draw
    if passed < size:
        return passed
    while last > best and not weights[last] > 0:  # rounding has left the total below the draw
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
    cdef Py_ssize_t agent = head.samples[sample], place = agent * head.num_heads + head.number
    cdef const float* logits = head.logits + sample * head.num_actions
    cdef const double* way = head.ways + 4 * sample
    cdef int action, size = head.size
    cdef double top
    cdef float rest = weights[best] - 1  # 0, unless the policy is not finite
    weights[best] = 0
    for action in range(size):
        rest += weights[action]
    if not isfinite(rest):
        return False
    if head.lapses and head.lapses[agent * (head.num_heads + 1)] < way[1]:
        action = any_legal(head.legal + agent * head.num_actions, size, head.lapses[place + agent + 1])
    elif way[0] or head.resonant[agent // head.num_agents] or not rest:
        action = best
    else:
        top = max((1 / (1 + <double>rest) - way[2]) / (1 - way[2]), way[3])
        action = drawn(weights, size, best, top, (1 - top) / rest, head.draws[place])
    head.actions[place], head.log_probs[place] = action, logits[action] - logits[best] - logf(1 + rest)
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
            at = head.samples[start + i] * head.num_actions
            best[i] = shift(head.logits + (start + i) * head.num_actions, head.legal + at, weights + i * size, size)
        exponentials(weights, weights, count * size)
        for i in range(count):
            if not choose_one(head, start + i, weights + i * size, best[i]):
                head.is_finite = False
        start += count


cdef void* checked(list held, array, dtype, tuple shape) except? NULL:
    if array.dtype != dtype or array.shape != shape:
        raise ValueError(f"expected {np.dtype(dtype)} of shape {shape}, got {array.dtype} of shape {array.shape}")
    held.append(array := np.ascontiguousarray(array))
    return start_of(array)


def choose(int threads, tuple head_sizes, samples, logits, ways, legal, resonant, draws, lapses):
    """The actions and their log-probabilities, or None if a policy is not finite."""
    cdef Head head
    cdef list held = []
    num_envs, head.num_agents = agents = legal.shape[:2]
    head.num_samples, head.num_actions, head.num_heads = len(samples), sum(head_sizes), len(head_sizes)
    actions, log_probs = np.zeros(by_head := (*agents, head.num_heads), np.int64), np.zeros(by_head, np.float32)
    head.samples = <int64_t*>checked(held, samples, np.int64, (head.num_samples,))
    head.logits = <float*>checked(held, logits, np.float32, (head.num_samples, head.num_actions))
    head.ways = <double*>checked(held, ways, np.float64, (head.num_samples, 4))
    head.legal = <uint8_t*>checked(held, legal, np.bool_, (*agents, head.num_actions))
    head.resonant = <uint8_t*>checked(held, resonant, np.bool_, (num_envs, 1))
    head.draws = <double*>checked(held, draws, np.float64, by_head)
    head.lapses = NULL if lapses is None else <double*>checked(held, lapses, np.float64, (*agents, head.num_heads + 1))
    head.actions, head.log_probs, head.is_finite = <int64_t*>start_of(actions), <float*>start_of(log_probs), True
    for number, size in enumerate(head_sizes):
        head.number, head.size = number, size
        head.num_parts = max(1, min(threads, head.num_samples * head.size // LEAST_LOGITS_IN_PART))
        head.room = <float*>malloc(sizeof(float) * head.num_parts * BLOCK * head.size)
        if head.room == NULL:
            raise MemoryError
        share(choose_part, &head, head.num_parts)
        free(head.room)
        head.logits, head.legal = head.logits + head.size, head.legal + head.size
    return (actions, log_probs) if head.is_finite else None
