"""Shares the parts of a compiled job out between the calling thread and helper threads.

The jobs last about a millisecond. Waking a Python thread and passing the GIL to and fro costs nearly as much, so the
helpers never take the GIL, and watch for the next job for a moment before they sleep.
"""

import os

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_release_lock, PyThread_start_new_thread,
    PyThread_type_lock,
)

cdef extern from * nogil:
    """
    #include <time.h>
    #ifdef _MSC_VER
    #include <windows.h>
    #define hmp_read(at) InterlockedOr(at, 0)
    #define hmp_add(at, more) InterlockedExchangeAdd(at, more)
    #define hmp_replace(at, old, new) (InterlockedCompareExchange(at, new, old) == (old))
    #define hmp_give_way() SwitchToThread()
    #else
    #include <sched.h>
    #define hmp_read(at) __atomic_load_n(at, __ATOMIC_SEQ_CST)
    #define hmp_add(at, more) __atomic_fetch_add(at, more, __ATOMIC_SEQ_CST)
    #define hmp_replace(at, old, new) __sync_bool_compare_and_swap(at, old, new)
    #define hmp_give_way() sched_yield()
    #endif
    static double hmp_now(void) {
        struct timespec now;
        timespec_get(&now, TIME_UTC);
        return now.tv_sec + 1e-9 * now.tv_nsec;
    }
    """
    long read "hmp_read"(long* at)
    void add "hmp_add"(long* at, long more)
    bint replace "hmp_replace"(long* at, long old, long new)
    void give_way "hmp_give_way"()
    double now "hmp_now"()

cdef enum:
    MOST_HELPERS = 255

cdef double WATCH_SECONDS = 0.004  # longer than the Python between two jobs of a training step

cdef struct Helper:
    long asleep
    PyThread_type_lock alarm  # held, except for the moment of a waking

cdef Helper[MOST_HELPERS] helpers
cdef int num_helpers = 0
cdef bint in_use = False  # guarded by the GIL

# A job cannot end while one of its parts is claimed, so whoever has claimed one may read these two.
cdef Part posted_run
cdef void* posted_job
cdef long unclaimed = 0, unfinished = 0  # parts


cdef bint run_a_part() noexcept nogil:
    cdef long part = read(&unclaimed)
    if part == 0:
        return False
    if replace(&unclaimed, part, part - 1):
        posted_run(posted_job, part)
        add(&unfinished, -1)
    return True


cdef void serve(void* own) noexcept nogil:
    cdef Helper* helper = <Helper*>own
    cdef double last_job = now()
    while True:
        if run_a_part():
            last_job = now()
        elif 0 <= now() - last_job < WATCH_SECONDS:
            give_way()
        else:
            add(&helper.asleep, 1)
            if not (read(&unclaimed) and replace(&helper.asleep, 1, 0)):
                PyThread_acquire_lock(helper.alarm, WAIT_LOCK)
            last_job = now()


cdef void hire(int wanted) noexcept:
    """If the system refuses a thread, the caller runs more of the parts itself."""
    global num_helpers
    cdef Helper* helper
    while num_helpers < min(wanted, <int>MOST_HELPERS):
        helper = &helpers[num_helpers]
        helper.asleep, helper.alarm = 0, PyThread_allocate_lock()
        if helper.alarm == NULL:
            return
        PyThread_acquire_lock(helper.alarm, WAIT_LOCK)
        if <long>PyThread_start_new_thread(serve, helper) == -1:
            return
        num_helpers += 1


cdef void share(Part run, void* job, int num_parts) noexcept:
    """Call with the GIL. Returns when `run` has been called for each part, by any threads and in any order."""
    global in_use, posted_run, posted_job
    cdef int index
    if num_parts < 2 or in_use:
        with nogil:
            for index in range(num_parts):
                run(job, index)
        return
    hire(num_parts - 1)
    in_use, posted_run, posted_job = True, run, job
    with nogil:
        add(&unfinished, num_parts - 1)
        add(&unclaimed, num_parts - 1)
        for index in range(min(num_parts - 1, num_helpers)):
            if replace(&helpers[index].asleep, 1, 0):
                PyThread_release_lock(helpers[index].alarm)
        run(job, 0)
        while read(&unfinished):
            if not run_a_part():
                give_way()
    in_use = False


def _forget_helpers():
    global num_helpers, in_use, unclaimed, unfinished
    num_helpers = unclaimed = unfinished = in_use = 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_helpers)  # a fork does not inherit threads
