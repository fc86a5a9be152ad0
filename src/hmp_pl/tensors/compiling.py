"""Marks the functions that a GPU runs compiled, and tells whether their compiled code still stands for their Python."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from traceback import format_exception
from typing import Any, ParamSpec, TypeVar

import torch

P = ParamSpec("P")
T = TypeVar("T")

_MOST_VARIANTS = 256  # of one function, over all the networks, sizes and jobs of a process
_FRAME = re.compile(r'File "([^"<]+)", line (\d+)')
_FAILED_GUARD = re.compile(r"- \d+/\d+: (.+?)\s+#.*# (\S+:\d+) in ")
_OWN_FOLDER, _TORCH_FOLDER = str(Path(__file__).parents[1]), str(Path(torch.__file__).parent)


def inductor(graph: torch.fx.GraphModule, inputs: list[Any]) -> Callable[..., Any]:
    """With eager torch's random numbers, and with no choice of kernel that could change a bit from run to run."""
    return torch._inductor.compile(graph, inputs, {"fallback_random": True, "deterministic": True})


@dataclass(frozen=True)
class Call:
    """A call of a compiled function, the code that served it, and where that found its tensors."""

    function: Callable[[], Any]
    has_gradients: bool
    code: object

    def is_current(self) -> bool:
        """Torch checks all the Python values that the code was compiled for. Raises if no code suits them."""
        token = _SESSION.set(Session(is_probe=True))
        try:
            with torch.set_grad_enabled(self.has_gradients):
                self.function()
        except _Found as found:
            return found.args[0] == self.code
        finally:
            _SESSION.reset(token)
        return self.code is None  # it has no tensor operations


@dataclass
class Session:
    is_probe: bool = False
    failure: str | None = None  # why a function ran as plain Python
    calls: dict[tuple[int, ...], Call] = field(default_factory=dict)  # one for each function and set of modules
    code: object = None  # that ran last


_SESSION: ContextVar[Session | None] = ContextVar("session", default=None)


class _Found(Exception):
    """Carries the code that torch would have run."""


class _Waits(Exception):
    """Carries the stack of an operation that makes the host wait for a value."""


def _backend(graph: torch.fx.GraphModule, inputs: list[Any]) -> Callable[..., Any]:
    for node in graph.graph.nodes:
        if node.meta.get("unbacked_bindings"):
            raise _Waits(node.meta.get("stack_trace", ""))
    code = inductor(graph, inputs)

    def run(*arguments: Any) -> Any:
        session = _SESSION.get()
        assert session is not None
        # A graph would go on reading a tensor's old memory.
        served = code, [one.data_ptr() for one in arguments if isinstance(one, torch.Tensor)]
        if session.is_probe:
            raise _Found(served)
        session.code = served
        return code(*arguments)

    return run


@contextmanager
def compiling() -> Iterator[Session]:
    """Within it, the functions that are marked `compiled` are."""
    token = _SESSION.set(session := Session())
    try:
        yield session
    finally:
        _SESSION.reset(token)


def compiled(function: Callable[P, T]) -> Callable[P, T]:
    """Marks a function of tensors and modules. If it cannot be compiled it runs as it is, and the session says why."""

    @functools.cache
    def fast() -> Callable[P, T]:
        config = torch._dynamo.config
        config.recompile_limit = max(config.recompile_limit, _MOST_VARIANTS)
        return torch.compile(function, backend=_backend, fullgraph=True, dynamic=False)

    @functools.wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        if torch.compiler.is_compiling() or (session := _SESSION.get()) is None or session.failure:
            return function(*arguments, **named)
        bound, session.code = functools.partial(fast(), *arguments, **named), None
        try:
            result = bound()
        except Exception as error:  # a mistake in the function itself is raised again by the plain call
            session.failure = describe_failure(error)
            return function(*arguments, **named)
        modules = (id(one) for one in arguments if isinstance(one, torch.nn.Module))
        session.calls[id(function), *modules] = Call(bound, torch.is_grad_enabled(), session.code)
        return result

    return call


def describe_failure(error: Exception) -> str:
    """One line, which names the user's own line of code if the error has one."""
    text = str(error).strip()
    if guard := _FAILED_GUARD.search(text):
        return f"{guard[2]} reads a Python value that has changed ({guard[1]})"
    cause = getattr(error, "inner_exception", error)
    stack = str(cause) if isinstance(cause, _Waits) else text.partition("from user code")[2]
    frames = _FRAME.findall(stack or "".join(format_exception(error)))
    frames = [frame for frame in frames if not frame[0].startswith(_TORCH_FOLDER)]
    theirs = [frame for frame in frames if not frame[0].startswith(_OWN_FOLDER)] if stack else []
    where = ":".join((theirs or frames or [("this code",)])[-1])
    if isinstance(cause, _Waits):
        return f"{where} waits for a value, or makes a shape that depends on one"
    return f"{where} cannot be captured ({(text.splitlines() or [type(error).__name__])[0][:160]})"
