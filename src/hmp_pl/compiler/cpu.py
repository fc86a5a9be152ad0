"""Runs kernels on this machine's cores."""

import functools
from typing import Any

import numpy as np
from llvmlite import binding
from numpy.typing import DTypeLike, NDArray

from hmp_pl.compiler._worlds import run_worlds
from hmp_pl.compiler.building import Target, build
from hmp_pl.compiler.language import Kernel
from hmp_pl.compiler.memory import Records, as_words

_ONE_LANE = """
define i64 @lane() { ret i64 0 }
define i64 @num_lanes() { ret i64 1 }
define void @meet(i64) { ret void }
define void @or_atomically(ptr, i32) { unreachable }
"""
_RUN = """
declare void @entry(i64, ptr)
define void @run(i64 %index, ptr %arguments) {
  call void @entry(i64 %index, ptr %arguments)
  ret void
}
"""
_LINE = 64  # bytes of cache, and of the widest vector


def this_machine(lanes: str = _ONE_LANE) -> Target:
    features = binding.get_host_cpu_features().flatten()
    return Target(binding.get_process_triple(), binding.get_host_cpu_name(), features, lanes + _RUN)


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
        self.threads, self.stream = threads, 0

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        room = np.zeros(size + _LINE, np.uint8)
        return np.ndarray(shape, dtype, room, -room.ctypes.data % _LINE)

    def describe(self, array: Any) -> dict[str, Any]:
        return array.__array_interface__

    def launch(self, kernel: Kernel, count: int, *arguments: Records | int) -> None:
        spans = np.concatenate([one.spans for one in arguments if isinstance(one, Records)])
        run_worlds(_loaded(kernel)[0], as_words(arguments), spans, count, min(self.threads, count))

    def wait(self) -> None:
        """A launch is over when it returns."""
