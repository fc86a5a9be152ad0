# cython: cpow=True
"""Gradient clipping and Adam's update on contiguous float32 tensors in the CPU's memory."""

from libc.float cimport FLT_MIN
from libc.math cimport fabsf, sqrt, sqrtf
from libc.stdint cimport uintptr_t

from torch import float32


cdef float* start_of(tensor, Py_ssize_t count) except? NULL:
    if tensor.dtype is not float32 or tensor.numel() != count or not (tensor.is_cpu and tensor.is_contiguous()):
        raise ValueError(f"expected {count} contiguous float32 values, got {tensor.dtype} of {tuple(tensor.shape)}")
    return <float*><uintptr_t>tensor.data_ptr()


def clip(list gradients, double max_norm):
    cdef double sums[4]
    cdef float* values
    cdef Py_ssize_t i, count
    sums[:] = [0, 0, 0, 0]  # four, so that an addition need not wait for the last
    for gradient in gradients:
        count = gradient.numel()
        values = start_of(gradient, count)
        for i in range(count):
            sums[i & 3] += <double>values[i] * values[i]
    cdef double norm = sqrt(sums[0] + sums[1] + sums[2] + sums[3])
    cdef float scale = max_norm / (norm + 1e-6)
    if scale < 1:
        for gradient in gradients:
            count = gradient.numel()
            values = start_of(gradient, count)
            for i in range(count):
                values[i] *= scale
    return norm


cdef inline float unless_tiny(float value) noexcept:
    # The moments of a weight without a gradient would decay into denormal numbers, which are very slow.
    return 0 if fabsf(value) < <float>(FLT_MIN * 1e4) else value


def update(weights_, gradient_, dict state, double rate, double beta1, double beta2, float epsilon):
    cdef Py_ssize_t i, count = weights_.numel()
    cdef float* weights = start_of(weights_, count)
    cdef const float* gradient = start_of(gradient_, count)
    cdef float* mean = start_of(state["exp_avg"], count)
    cdef float* square = start_of(state["exp_avg_sq"], count)
    cdef float* steps = start_of(state["step"], 1)
    steps[0] += 1
    cdef float size = rate / (1 - beta1 ** steps[0]), unbias = 1 / sqrt(1 - beta2 ** steps[0])
    cdef float pull1 = 1 - beta1, pull2 = 1 - beta2, first, second
    for i in range(count):
        first = unless_tiny(mean[i] + pull1 * (gradient[i] - mean[i]))
        second = unless_tiny(square[i] + pull2 * (gradient[i] * gradient[i] - square[i]))
        mean[i], square[i] = first, second
        weights[i] -= size * first / (sqrtf(second) * unbias + epsilon)
