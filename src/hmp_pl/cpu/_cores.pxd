ctypedef void (*Part)(void* job, int part) noexcept nogil

cdef void share(Part run, void* job, int num_parts) noexcept
