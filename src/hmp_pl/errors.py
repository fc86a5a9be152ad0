"""Errors that the command line shows as one short message instead of a traceback."""

import difflib
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# Torch's allocators raise `RuntimeError`s, which only their words tell from others.
_NO_MEMORY = re.compile(r"can't allocate memory|not enough memory|out of memory|bad_alloc")


class UserError(ValueError):
    """A mistake in what the user gave us. The message names the value and the way out."""


class NotAllowed(UserError):
    """A loaded run has `settings` that only the user may give."""

    def __init__(self, source: str, settings: list[str]) -> None:
        super().__init__(source, settings)  # a launcher pickles it, and builds it again from these
        self.source, self.settings = source, settings

    def __str__(self) -> str:
        listed = ", ".join(map(shlex.quote, self.settings))
        return f"'{self.source}' has settings that run code or reach a host, and you have not allowed them: {listed}"


class RunFailure(RuntimeError):
    """Training cannot go on. The message names the cause."""


class EnvFailure(RunFailure):
    """The worlds cannot be kept running."""


@contextmanager
def naming_memory_errors() -> Iterator[None]:
    """Turns a failed allocation of Python, NumPy or torch into a `RunFailure`."""
    try:
        yield
    except RunFailure:
        raise
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _NO_MEMORY.search(str(error)):
            raise
        where = " on the GPU" if re.search(r"CUDA|MPS", str(error)) else ""
        raise RunFailure(
            f"out of memory{where}; use fewer worlds or episodes (env.num_envs, evaluation.episodes), "
            "shorter rollouts (rollout.steps) or a smaller model"
        ) from None


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not one of `known`, with the nearest spelling or else the choices."""
    choices = sorted(known)
    close = difflib.get_close_matches(name, choices, n=1, cutoff=0.75)
    hint = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(choices)}"
    return f"unknown {what} '{name}'; {hint}" if choices else f"unknown {what} '{name}'"
