"""Which of the fast twins of the Python code are serving. A job prints and records what they report here."""

from collections.abc import Callable
from dataclasses import dataclass

from hmp_pl.cpu.definitions import Definition


@dataclass(frozen=True)
class PathInUse:
    is_fast: bool
    detail: str  # which kernel, or why there is none


_IN_USE: dict[str, PathInUse] = {}


def report(part: str, *, is_fast: bool, detail: str) -> None:
    """For a twin such as `network` or `optimizer`. Once one use of it has fallen back, that is what counts."""
    if part not in _IN_USE or (_IN_USE[part].is_fast and not is_fast):
        _IN_USE[part] = PathInUse(is_fast, detail)


def in_use() -> dict[str, PathInUse]:
    return dict(_IN_USE)


def forget() -> None:
    """As a job starts, since one process may run several."""
    _IN_USE.clear()


@dataclass
class Guard:
    """Decides, call by call, whether the kernel for a function may stand in for it."""

    part: str
    definition: Definition
    check_every: int  # calls
    calls: int = 0
    refusal: str | None = None  # why Python runs, for the rest of this process

    def allows(self, unsuited: str | None, agrees: Callable[[], bool] | None) -> bool:
        """`unsuited` says why this one call needs Python. `agrees` compares the two on its data, if it has any."""
        refusal = self.refusal or self.definition.change() or unsuited
        if agrees and not refusal:
            if self.calls % self.check_every == 0 and not agrees():
                refusal = self.refusal = "the kernel disagrees with the Python"
            self.calls += 1
        report(self.part, is_fast=not refusal, detail=refusal or "kernel")
        return not refusal
