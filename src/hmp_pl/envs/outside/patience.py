"""How long a call into an outside environment may take."""

import sys
import time
from contextlib import suppress
from enum import IntEnum
from typing import Any

from hmp_pl.errors import EnvFailure
from hmp_pl.system.signals import stop_requested

POLL_SECONDS = 0.1
_NOTE_SECONDS = 10.0
_HURRIED_SECONDS = 10.0  # leaves time to save within the 30 s that SLURM and Kubernetes allow after SIGTERM
_LEAST_TO_START = 60.0  # imports are slow on a busy machine, however quick the steps are
_LONGEST_GAP = 1.0  # between polls; beyond that we were suspended, and so was the environment


class Call(IntEnum):
    START = 0
    RESET = 1
    STEP = 2
    CLOSE = 3


class Progress:
    """Which call is under way. The buffer may be shared with the process that watches."""

    BYTES = 24

    def __init__(self, buffer: Any = None) -> None:
        self._cells = memoryview(bytearray(self.BYTES) if buffer is None else buffer).cast("q")

    def begin(self, call: Call, world: int = -1) -> None:
        """A world without a number is one that we try out before the run."""
        cells = self._cells
        cells[0], cells[1], cells[2] = cells[0] + 1, call, world

    def read(self) -> list[int]:
        return self._cells.tolist()


class Patience:
    """Times the calls that a `Progress` shows."""

    def __init__(self, name: str, timeout: float, progress: Progress) -> None:
        self.first_world = 0
        self._name, self._timeout, self._progress = name, timeout, progress
        self._note_at = min(_NOTE_SECONDS, timeout / 2)
        self._seen: list[int] = []
        self._has_given_up = False  # what hung once may hang again when it is closed
        self._waited, self._polled = 0.0, time.monotonic()

    def poll(self) -> None:
        """To be called often while a call is under way. Raises once it is overdue."""
        now, seen = time.monotonic(), self._progress.read()
        self._waited = self._waited + min(now - self._polled, _LONGEST_GAP) if seen == self._seen else 0.0
        self._seen, self._polled = seen, now
        call, world = Call(seen[1]), seen[2]
        limit, note_at = self._timeout, self._note_at
        if call == Call.START:
            limit, note_at = max(limit, _LEAST_TO_START), max(note_at, _NOTE_SECONDS)
        if self._has_given_up or stop_requested.is_set():
            limit = min(limit, _HURRIED_SECONDS)
        place = f"world {self.first_world + world}" if world >= 0 else "a trial world"
        what = f"{self._name}: {'the start' if call == Call.START else f'{call.name.lower()}()'} of {place}"
        if self._waited >= limit:
            self._has_given_up = True
            if stop_requested.is_set():
                raise EnvFailure(f"{what} did not return within {limit:g} s, and the job was asked to stop")
            raise EnvFailure(f"{what} did not return within {limit:g} s; if it is only slow, raise env.step_timeout")
        if self._waited >= note_at:
            self._note_at = 2 * self._waited  # an environment that is always this slow is noted once
            with suppress(OSError):  # the terminal may be gone
                print(
                    f"{what} has taken {self._waited:.0f} s so far, and is given up at {limit:g} s (env.step_timeout)",
                    file=sys.stderr,
                    flush=True,
                )
