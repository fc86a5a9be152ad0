"""Refuses what Numba would compile in a rule, but what would then be wrong, or differ between runs or devices."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from numba import types
from numba.core import ir

from hmp_pl.compiler.sources import is_ours, line_of, refusal

# What a rule may call besides rules and Numba's own functions: the lanes, and the instructions that are exact.
_PORTABLE = re.compile(
    r"(lane|num_lanes|meet|or_atomically)$"
    r"|llvm\.(sqrt|floor|ceil|f?abs|copysign|(min|max)num|[su](min|max)|ct[lt]z|mem|dbg|lifetime|assume)"
)


def _outside_calls(name: str, bodies: Mapping[str, Any]) -> Iterator[str]:
    """The function itself if none of Numba's modules defines it, or else those that it comes down to."""
    names = [name]
    for one in names:  # which grows
        if "int_power" in one:  # it multiplies, and would call the library only for an exponent above 65,536
            continue
        if one in bodies:
            names += {*re.findall(r'call [^@\n]*@"?([^"(]+)"?\(', str(bodies[one]))} - {*names}
        else:
            yield one


def check_calls(rule: Any, module: Any, rules: Collection[str], libraries: Iterable[Any]) -> None:
    bodies = {one.name: one for library in libraries for one in library.functions if not one.is_declaration}
    called = [one.name for one in module.functions if one.is_declaration and one.name not in rules]
    for name in (name for one in called for name in _outside_calls(one, bodies) if not _PORTABLE.match(name)):
        if "random" in name or "rnd" in name:
            raise refusal(rule, "its random numbers would not follow the seed; use chance", line_of(rule, "random"))
        reason = f"not every device has '{name}'; hmp_pl.compiler.maths has what is safe"
        raise refusal(rule, reason, line_of(rule, name))


def check_guest(rule: Any, typing: Any) -> None:
    """Most of our fields are neither saved nor set again for a new episode, so a guest's change would corrupt a run."""
    for statement, signature in typing.calltypes.items():
        if isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
            if is_ours(getattr(signature.args[0], "field", signature.args[0].name)):
                reason = "it may set only the fields of its own record; change the game through the functions for that"
                raise refusal(rule, reason, statement.loc.line)
        elif isinstance(statement, ir.Expr) and statement.op == "call":
            for place, (given, wanted) in enumerate(zip(statement.args, signature.args, strict=False), 1):
                if isinstance(typing.typemap[given.name], types.Float) and isinstance(wanted, types.Integer):
                    raise refusal(rule, f"argument {place} should be an int, and is a float", statement.loc.line)
