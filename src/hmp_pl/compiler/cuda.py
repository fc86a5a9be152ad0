"""Runs kernels on an NVIDIA GPU, with a warp for each world. All that is particular to CUDA is in this file."""

import ctypes
import functools
import inspect
import math
import weakref
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import DTypeLike, NDArray

from hmp_pl.compiler.building import Target, build
from hmp_pl.compiler.language import BLOCK, Kernel
from hmp_pl.compiler.memory import Records, as_words
from hmp_pl.errors import UserError

# From sm_70 on, the lanes of a warp may come to a barrier by different paths. The driver fits the PTX to newer cards.
_TARGET = ("nvptx64-nvidia-cuda", "sm_70", "+ptx70")
_PRELUDE = """
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare void @entry(i64, ptr)
define i64 @lane() {{
  %thread = call range(i32 0, 32) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %lane = zext i32 %thread to i64
  ret i64 %lane
}}
define i64 @num_lanes() {{ ret i64 32 }}
define void @meet(i64) convergent {{
  call void asm sideeffect "bar.warp.sync -1;", "~{{memory}}"() convergent
  ret void
}}
define void @or_atomically(ptr %word, i32 %bits) {{
  atomicrmw or ptr %word, i32 %bits syncscope("block") monotonic
  ret void
}}
define ptx_kernel void @run({words} %given) "nvvm.reqntid"="32" {{
  %arguments = alloca {words}
  store {words} %given, ptr %arguments
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %index = zext i32 %block to i64
  call void @entry(i64 %index, ptr %arguments)
  ret void
}}
"""


def ptx_of(kernel: Kernel) -> bytes:
    """This needs no GPU."""
    words = f"[{len(inspect.signature(kernel).parameters) - 1} x i64]"
    return build(kernel, Target(*_TARGET, _PRELUDE.format(words=words), is_gpu=True))


def _checked(returned: tuple[Any, ...]) -> Any:
    status, *values = returned
    if status != driver.CUresult.CUDA_SUCCESS:
        raise UserError(f"the simulator's GPU reports {status.name}")
    return values[0] if values else None


@functools.cache
def _context(index: int) -> Any:
    """It is the one that torch uses, so both can use each other's memory and streams."""
    try:
        _checked(driver.cuInit(0))
    except RuntimeError:
        raise UserError("a simulator on the GPU needs NVIDIA's driver, and none was found") from None
    return _checked(driver.cuDevicePrimaryCtxRetain(_checked(driver.cuDeviceGet(index))))


@functools.cache
def _function(kernel: Kernel, index: int) -> Any:
    text = np.frombuffer(ptx_of(kernel) + b"\0", np.uint8)
    return _checked(driver.cuModuleGetFunction(_checked(driver.cuModuleLoadData(text.ctypes.data)), b"run"))


class Cuda:
    """Its own memory is managed, so a page moves to whichever of the host and the GPU last touched it."""

    def __init__(self, index: int) -> None:
        self._index, self._context = index, _context(index)
        self.stream = 0  # on which it launches, such as `torch.cuda.current_stream().cuda_stream`

    def _enter(self) -> None:
        _checked(driver.cuCtxSetCurrent(self._context))

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        self._enter()
        size = max(math.prod(shape) * np.dtype(dtype).itemsize, 1)
        address = _checked(driver.cuMemAllocManaged(size, driver.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL.value))
        room = (ctypes.c_uint8 * size).from_address(int(address))
        weakref.finalize(room, driver.cuMemFree, address).atexit = False
        ctypes.memset(room, 0, size)
        return np.ndarray(shape, dtype, memoryview(room))

    def describe(self, array: Any) -> dict[str, Any]:
        found = array.__array_interface__ if isinstance(array, np.ndarray) else array.__cuda_array_interface__
        if math.prod(found["shape"]):
            self._enter()
            status, _ = driver.cuPointerGetAttribute(
                driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_CONTEXT, found["data"][0]
            )
            if status != driver.CUresult.CUDA_SUCCESS:
                raise ValueError("a simulator on the GPU cannot use an array in the host's ordinary memory")
        return found

    def launch(self, kernel: Kernel, count: int, *arguments: Records | int) -> None:
        self._enter()
        words = as_words(arguments)
        parameters = np.array([words.ctypes.data], np.uint64)
        shape = (count, 1, 1, BLOCK, 1, 1)
        _checked(
            driver.cuLaunchKernel(_function(kernel, self._index), *shape, 0, self.stream, parameters.ctypes.data, 0)
        )

    def wait(self) -> None:
        self._enter()
        _checked(driver.cuStreamSynchronize(self.stream))
