from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uint32_t
from libc.string cimport memcpy


cdef inline void* start_of(array) except? NULL:
    """Of an array that is contiguous, which the caller keeps alive. A typed memoryview takes ten times as long."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* start = view.buf
    PyBuffer_Release(&view)
    return start


cdef inline void exponentials(const float* values, float* out, Py_ssize_t count) noexcept nogil:
    """Of numbers up to 0, in a loop that a compiler vectorises. What would be denormal is 0, and a NaN stays one."""
    cdef float rounder = 12582912  # adding it leaves a whole number, in the lowest bits
    cdef float value, shifted, x, series, power
    cdef uint32_t bits
    cdef Py_ssize_t i
    for i in range(count):
        value = values[i] if not values[i] < <float>-88 else <float>-88
        shifted = value * <float>1.4426950408889634 + rounder
        x = value - (shifted - rounder) * <float>0.693359375 + (shifted - rounder) * <float>2.1219444005469e-4
        series = <float>(1.0 / 24) + x * (<float>(1.0 / 120) + x * <float>(1.0 / 720))
        series = <float>1 + x * (<float>1 + x * (<float>0.5 + x * (<float>(1.0 / 6) + x * series)))
        memcpy(&bits, &shifted, sizeof(bits))
        bits = (bits + 127u) << 23
        memcpy(&power, &bits, sizeof(bits))
        out[i] = series * power
