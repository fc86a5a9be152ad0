"""Calls a compiled kernel for each world of a batch, on several threads."""

from libc.stdint cimport int64_t

from hmp_pl.cpu._cores cimport share
from hmp_pl.cpu._numeric cimport start_of

cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #define hmp_fetch(address) __builtin_prefetch((void *)(address), 0, 2)
    #else
    #define hmp_fetch(address)
    #endif
    """
    void fetch "hmp_fetch"(int64_t address)

ctypedef void (*Run)(int64_t index, const void* arguments) noexcept nogil

cdef struct Span:  # the bytes of an array that belong to one world
    int64_t address
    int64_t size

cdef struct Job:
    Run run
    const void* arguments
    const Span* spans
    int64_t num_spans
    int64_t num_worlds
    int64_t num_parts


cdef void run_part(void* given, int part) noexcept nogil:
    """A world lies in dozens of arrays, too many for the CPU to see the next one coming, so it is told."""
    cdef Job* job = <Job*>given
    cdef int64_t index, span, address, end
    for index in range(job.num_worlds * part // job.num_parts, job.num_worlds * (part + 1) // job.num_parts):
        for span in range(job.num_spans):
            address = job.spans[span].address + (index + 1) * job.spans[span].size + 63 & ~63
            end = job.spans[span].address + (index + 2) * job.spans[span].size
            while address < end:
                fetch(address)
                address += 64
        job.run(index, job.arguments)


def run_worlds(size_t run, arguments, spans, int64_t num_worlds, int num_parts):
    """`arguments` and `spans` [span, 2] are contiguous arrays of 64-bit numbers."""
    cdef Job job = Job(<Run>run, start_of(arguments), <const Span*>start_of(spans), len(spans), num_worlds, num_parts)
    share(run_part, &job, num_parts)
