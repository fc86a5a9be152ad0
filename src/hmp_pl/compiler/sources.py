"""Finds all that goes into a kernel, and gives it a digest."""

import builtins
import dis
import functools
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, get_type_hints

import numpy as np

from hmp_pl.compiler.language import Choice, Vector
from hmp_pl.compiler.layout import Kind, fields_of, kind_of
from hmp_pl.errors import UserError

VECTOR_OPERATORS = ("__add__", "__sub__", "__mul__")


@functools.cache
def _names_in(code: Any, operation: str = "LOAD_GLOBAL") -> list[str]:
    return [one.argval for one in dis.get_instructions(code) if one.opname == operation]


def refusal(rule: Any, reason: str, line: int | None = None) -> UserError:
    place = f"{rule.__code__.co_filename}:{line or rule.__code__.co_firstlineno}"
    return UserError(f"{place}: the rule {rule.__name__} does not compile: {reason}")


def line_of(rule: Any, words: str) -> int | None:
    """The first line that holds a name which is among those words, or such an operation."""
    for one in dis.get_instructions(rule):
        names = one.opname, one.argval if one.opname.startswith("LOAD_") and "FAST" not in one.opname else None
        if {*names} & {words, *re.split(r"[\W_]", words)} and one.positions:
            return one.positions.lineno
    return None


def globals_of(rule: Any) -> dict[str, Any]:
    return {name: rule.__globals__[name] for name in _names_in(rule.__code__) if name in rule.__globals__}


def annotations_of(rule: Any) -> list[Any]:
    """Those of the arguments, and then the result's."""
    hints, names = get_type_hints(rule, include_extras=True), (*inspect.signature(rule).parameters, "return")
    if missing := [name for name in names if name not in hints]:
        raise refusal(rule, f"'{missing[0]}' has no annotation")
    return [hints[name] for name in names]


def check(rule: Any) -> None:
    """Nothing would catch an exception, so the rule would only end early, in silence."""
    if _names_in(rule.__code__, "RAISE_VARARGS") or rule.__closure__:
        raise refusal(rule, "a rule can neither raise, assert nor use an enclosing function's variables")
    for operation in ("KW_NAMES", "CALL_KW"):
        if _names_in(rule.__code__, operation):
            raise refusal(rule, "give arguments by their place, and not by name", line_of(rule, operation))
    for name in _names_in(rule.__code__):
        if name not in rule.__globals__ and (name == "print" or not hasattr(builtins, name)):
            reason = "a rule cannot print" if name == "print" else f"name '{name}' is not defined"
            raise refusal(rule, reason, line_of(rule, name))
    called = [one for one in globals_of(rule).values() if hasattr(one, "is_guest")]
    if any(rule in rules_of(one) for one in called):
        raise refusal(rule, "a rule cannot call itself, even through another")


def rules_of(kernel: Callable[..., None]) -> list[Any]:
    """The kernel and all that it calls, however indirectly."""
    found = [kernel, *(getattr(Vector, name) for name in VECTOR_OPERATORS)]
    for rule in found:  # which grows
        for value in globals_of(rule).values():
            called = value.rules if isinstance(value, Choice) else [value]
            found += [one for one in called if isinstance(one, FunctionType) and one not in found]
    return found


def admit(rule: Callable[..., None]) -> None:
    """Marks a plugin's rule and its helpers as guests, which may read our records but not write to them."""
    for one in rules_of(rule):
        if not is_ours(one.__module__):
            vars(one)["is_guest"] = True


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "hmp_pl"


def replacing(rule: Any, old: Any, new: Any) -> Any:
    """A copy of a rule that calls `new` wherever it, or any rule below it, calls `old`."""

    @functools.cache
    def changed(one: Any) -> Any:
        called = {name: value for name, value in globals_of(one).items() if isinstance(value, FunctionType | Choice)}
        others = {
            name: new if value is old else value if isinstance(value, Choice) else changed(value)
            for name, value in called.items()
        }
        if others == called:
            return one
        copy = FunctionType(one.__code__, one.__globals__ | others)
        copy.__annotations__, copy.__dict__ = one.__annotations__, dict(vars(one))
        return copy

    return changed(rule)


def _records_in(kind: Kind) -> Iterator[type]:
    if kind.item:
        yield from _records_in(kind.item)
    elif kind.is_record:
        yield kind.form


def digest_of(kernel: Callable[..., None]) -> str:
    """Of the code, constants and records as this process holds them, and of the compiler.

    So any edit counts, whichever file it is in, and so does a rule that a program has replaced before it compiles.
    """
    rules = rules_of(kernel)

    def meaning(value: Any, names: Sequence[str]) -> Any:
        if isinstance(value, Choice):
            return [*map(rules.index, value.rules)]
        if isinstance(value, FunctionType):
            return value in rules and rules.index(value)
        if isinstance(value, ModuleType | type):  # of which a rule can read only what it names
            others = [name for name in names if hasattr(value, name) and getattr(value, name) is not value]
            return value.__name__, [(name, meaning(getattr(value, name), names)) for name in others]
        return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else (type(value), value)

    parts: list[Any] = [version("numba"), version("llvmlite"), _COMPILER]
    records: list[type] = []
    for rule in rules:
        code, hints = rule.__code__, annotations_of(rule)
        parts += code.co_code, code.co_consts, code.co_names, vars(rule), hints
        parts += [(name, meaning(value, code.co_names)) for name, value in globals_of(rule).items()]
        records += [one for hint in hints for one in _records_in(kind_of(hint)) if one not in records]
    for record in records:  # which grows
        parts.append(fields := fields_of(record))
        records += [one for kind in fields.values() for one in _records_in(kind) if one not in records]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


_COMPILER = [hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(Path(__file__).parent.glob("*.py"))]
