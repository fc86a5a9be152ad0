"""A device that steps each world with a warp's 32 lanes, as a GPU does, but on the CPU and one lane at a time."""

import ctypes
import functools
import random

from greenlet import getcurrent, greenlet
from llvmlite import binding

from hmp_pl.compiler.cpu import Cpu, load, this_machine
from hmp_pl.compiler.language import BLOCK
from hmp_pl.compiler.memory import as_words

PRELUDE = """
@present_lane = external global i64
declare void @wait_for_the_others(i64)
define i64 @lane() {
  %lane = load i64, ptr @present_lane
  ret i64 %lane
}
define i64 @num_lanes() { ret i64 32 }
define void @meet(i64 %meeting) {
  call void @wait_for_the_others(i64 %meeting)
  ret void
}
define void @or_atomically(ptr %word, i32 %bits) {
  atomicrmw or ptr %word, i32 %bits monotonic
  ret void
}
"""
_LANE = ctypes.c_int64()


@ctypes.CFUNCTYPE(None, ctypes.c_int64)
def _wait_for_the_others(meeting):
    if meeting != Lanes.left_out:
        getcurrent().parent.switch(meeting)


@functools.cache
def _loaded(kernel):
    binding.add_symbol("present_lane", ctypes.addressof(_LANE))
    binding.add_symbol("wait_for_the_others", ctypes.cast(_wait_for_the_others, ctypes.c_void_p).value)
    address, loader = load(kernel, this_machine(PRELUDE))
    return ctypes.PYFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p)(address), loader


class Lanes(Cpu):
    """Between two meetings the lanes run in a shuffled order."""

    left_out = None  # the number of a meeting at which nobody waits

    def __init__(self, name, threads=1):
        self._dice = random.Random(0)

    def launch(self, kernel, count, *arguments):
        words = as_words(arguments)
        for index in range(count):
            run = functools.partial(_loaded(kernel)[0], index, words.ctypes.data)
            lanes = [(lane, greenlet(run)) for lane in range(BLOCK)]
            while not lanes[0][1].dead:
                self._dice.shuffle(lanes)
                reached = set()
                for _LANE.value, lane in lanes:
                    reached.add(lane.switch())
                assert len(reached) == 1, f"the lanes wait at different meetings: {reached}"
