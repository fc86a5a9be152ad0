"""Runs kernels on this machine's cores."""

import functools
from typing import Any

import numpy as np
from llvmlite import binding
from numpy.typing import DTypeLike, NDArray

from hmp_pl._cores import run_parts
from hmp_pl.compiler.building import Target, build
from hmp_pl.compiler.language import Kernel

_ONE_LANE = """
define i64 @lane() { ret i64 0 }
define i64 @num_lanes() { ret i64 1 }
define void @meet(i64) { ret void }
define void @or_atomically(ptr, i32) { unreachable }
declare void @entry(i64, ptr)

; A job is the number of worlds, the number of parts that they are cut into, and the kernel's arguments.
define void @run(ptr %job, i32 %number) {
start:
  %count = load i64, ptr %job
  %second = getelementptr i64, ptr %job, i64 1
  %parts = load i64, ptr %second
  %arguments = getelementptr i64, ptr %job, i64 2
  %part = zext i32 %number to i64
  %before = mul i64 %count, %part
  %through = add i64 %before, %count
  %first = udiv i64 %before, %parts
  %end = udiv i64 %through, %parts
  br label %world
world:
  %index = phi i64 [%first, %start], [%next, %world]
  call void @entry(i64 %index, ptr %arguments)
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, %end
  br i1 %more, label %world, label %done
done:
  ret void
}
"""
_LINE = 64  # bytes of cache, and of the widest vector


def this_machine(prelude: str = _ONE_LANE) -> Target:
    features = binding.get_host_cpu_features().flatten()
    return Target(binding.get_process_triple(), binding.get_host_cpu_name(), features, prelude)


def load(kernel: Kernel, target: Target) -> tuple[int, Any]:
    """The address of `run`, and what keeps it in memory."""
    loader = binding.create_mcjit_compiler(binding.parse_assembly(""), target.machine())
    loader.add_object_file(binding.ObjectFileRef.from_data(build(kernel, target)))
    loader.finalize_object()
    return loader.get_function_address("run"), loader


@functools.cache
def _loaded(kernel: Kernel) -> tuple[int, Any]:
    return load(kernel, this_machine())


class Cpu:
    """Its threads take equal parts of the worlds, without the GIL."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        room = np.zeros(size + _LINE, np.uint8)
        return np.ndarray(shape, dtype, room, -room.ctypes.data % _LINE)

    def describe(self, array: Any) -> dict[str, Any]:
        return array.__array_interface__

    def launch(self, kernel: Kernel, count: int, *arguments: int) -> None:
        parts = min(self.threads, count)
        run_parts(_loaded(kernel)[0], np.array([count, parts, *arguments], np.uint64), parts)

    def wait(self) -> None:
        """A launch is over when it returns."""
