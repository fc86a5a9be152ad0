"""Runs a part of an update as a CUDA graph, for as long as that does what its Python says."""

import functools
import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from hmp_pl.cpu import fast_paths
from hmp_pl.tensors.compiling import Call, compiling, describe_failure

T = TypeVar("T")

_MOST_GRAPHS = 16  # of one part; each keeps its own memory


class CudaGraphs:
    """All that is particular to CUDA. A graph cannot be recorded on the default stream, so it has one of its own."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device)

    @contextmanager
    def warming_up(self) -> Iterator[None]:
        """Libraries set themselves up for a stream when they first meet it, which they could not do in a graph."""
        usual = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(usual)
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            usual.wait_stream(self._stream)

    def record(self, function: Callable[[], T]) -> tuple[Callable[[], None], T]:
        """Returns a replay, and what the function returned. Its tensors have their values only after a replay."""
        graph, mode = torch.cuda.CUDAGraph(), torch.cuda.get_sync_debug_mode()
        # The outer context puts the usual stream back, which `graph` does not if the recording fails.
        with (
            _undisturbed(),
            torch.cuda.stream(self._stream),
            torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
        ):
            # A wait is then an ordinary error with a line, and leaves CUDA as it was.
            torch.cuda.set_sync_debug_mode("error")
            try:
                return graph.replay, function()
            finally:
                torch.cuda.set_sync_debug_mode(mode)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Keeps a recording apart from the ends of other graphs.

    One that is collected meanwhile would spoil the recording. One that ends later frees its stream's cuBLAS workspace,
    so each graph must allocate its own (pytorch/pytorch#193402). Inductor's graphs make the same private call.
    """
    gc.collect()
    gc.disable()
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()
        gc.enable()


GRAPHS: dict[str, Callable[[torch.device], Any]] = {"cuda": functools.cache(CudaGraphs)}  # by the type of device


@dataclass(frozen=True)
class _Graph:
    replay: Callable[[], None]
    result: Any
    calls: list[Call]


class Capture:
    """Once it has refused, the part runs eagerly on the same device."""

    def __init__(self, part: str, device: torch.device, refusal: str | None = None) -> None:
        self._part, self._device = part, device
        self._graphs: dict[Hashable, _Graph | None] = {}
        self.is_on = device.type in GRAPHS
        self.refusal: str | None = None
        if self.is_on and refusal:
            self.refuse(refusal)

    def refuse(self, reason: str) -> None:
        self.is_on, self.refusal, self._graphs = False, reason, {}
        fast_paths.report(self._part, is_fast=False, detail=f"eager, because {reason}")

    def forget(self) -> None:
        """Drops the graphs, as when a tensor that they use has been replaced."""
        self._graphs = {}

    def compile(self, function: Callable[[], T]) -> T:
        """Runs it with its `compiled` functions, and without a graph."""
        if not self.is_on:
            return function()
        with compiling() as session:
            result = function()
        if session.failure:
            self.refuse(session.failure)
        return result

    def run(self, function: Callable[[], T], key: Hashable = None) -> T:
        """The first call with a key compiles, the second records, and from then on the Python no longer runs.

        So the function must keep to the same tensors, and the next call overwrites those that it returns. Whatever
        Python values it reads outside its `compiled` functions belong in the key.
        """
        if self.is_on and key not in self._graphs and len(self._graphs) >= _MOST_GRAPHS:
            self.refuse("its shapes or flags keep changing")
        if not self.is_on:
            return function()
        if key not in self._graphs:
            self._graphs[key] = None
            with GRAPHS[self._device.type](self._device).warming_up():
                return self.compile(function)
        try:
            with torch.compiler.set_stance("fail_on_recompile"):
                graph = self._graphs[key] = self._graphs[key] or self._record(function)
                is_current = all(call.is_current() for call in graph.calls)
        except Exception as error:
            self.refuse(str(error) if isinstance(error, _NotCompiled) else describe_failure(error))
            return function()
        if not is_current:
            self.refuse("it reads a Python value that has changed, or a tensor that was replaced")
            return function()
        graph.replay()
        fast_paths.report(self._part, is_fast=True, detail="graph")
        return graph.result

    def _record(self, function: Callable[[], Any]) -> _Graph:
        with compiling() as session:
            replay, result = GRAPHS[self._device.type](self._device).record(function)
        if session.failure:
            raise _NotCompiled(session.failure)
        return _Graph(replay, result, list(session.calls.values()))


class _NotCompiled(Exception):
    pass
