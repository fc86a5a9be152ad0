"""Breaks off a call that hangs in this process.

The call stays on its own thread, since many environments work only on the main one. Another thread keeps the time,
and a sentinel process takes over while that thread cannot run.
"""

import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from hmp_pl.envs.outside.patience import POLL_SECONDS, Patience
from hmp_pl.envs.outside.sentinel import Pulse, Sentinel
from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.errors import EnvFailure

T = TypeVar("T")

_SIGNAL = getattr(signal, "SIGURG", None)  # hardly used, and ignored by default, so a late one does no harm
_SECONDS_TO_YIELD = 10.0


class _Overdue(BaseException):
    """Passes through an environment's `except Exception`."""


class Watchdog:
    def __init__(self, settings: PettingZooSettings) -> None:
        self._sentinel = Sentinel(settings.id, settings.step_timeout) if os.name == "posix" else None
        self._pulse = self._sentinel.pulse if self._sentinel else Pulse(bytearray(Pulse.BYTES))
        self.progress = self._pulse.progress
        self.patience = Patience(settings.id, settings.step_timeout, self.progress)
        self._lock = threading.Lock()
        self._is_watching = False
        self._caller: threading.Thread | None = None
        self._failure: EnvFailure | None = None

    def run(self, work: Callable[[], T]) -> T:
        """`work` announces each of its calls in `progress`."""
        caller = threading.current_thread()
        number = _SIGNAL if caller is threading.main_thread() else None
        previous = signal.signal(number, self._on_signal) if number else None
        # Python's own handler writes a signal's number there at once, even if ours never gets to run.
        wakeup = signal.set_wakeup_fd(self._sentinel.signal_descriptor) if number and self._sentinel else None
        try:
            try:
                with self._lock:
                    self._caller, self._failure = caller, None
                    self._pulse.begin(self.patience.first_world)
                    if not self._is_watching:
                        self._is_watching = True
                        threading.Thread(target=self._watch, daemon=True).start()
                result = work()
            finally:
                self._caller = None
                self._pulse.end()
        except _Overdue:
            raise self._failure from None  # type: ignore[misc]
        finally:
            if wakeup is not None:
                signal.set_wakeup_fd(wakeup)
            if number:
                signal.signal(number, previous or signal.SIG_DFL)
        if self._failure:  # the environment swallowed the interruption, so its answer cannot be trusted
            raise self._failure
        return result

    def close(self) -> None:
        if sentinel := self._sentinel:
            self._sentinel = None
            sentinel.close()

    def _on_signal(self, *_: object) -> None:
        if self._caller and self._failure:
            raise _Overdue

    def _watch(self) -> None:
        """Ends when it finds no call under way."""
        while True:
            time.sleep(POLL_SECONDS)
            with self._lock:
                self._pulse.beat()
                if (caller := self._caller) is None:
                    self._is_watching = False
                    return
                try:
                    self.patience.poll()
                    continue
                except EnvFailure as error:
                    failure = self._failure = error
            self._break_off(caller, failure)

    def _break_off(self, caller: threading.Thread, failure: EnvFailure) -> None:
        for _ in range(round(_SECONDS_TO_YIELD)):
            if _SIGNAL and caller is threading.main_thread():
                signal.pthread_kill(caller.ident or 0, _SIGNAL)  # unlike the other way, this ends a sleep or a read
            elif self._caller:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(caller.ident or 0), ctypes.py_object(_Overdue)
                )
            for _ in range(round(1 / POLL_SECONDS)):
                time.sleep(POLL_SECONDS)
                self._pulse.beat()
                if self._caller is None or self._failure is not failure:
                    return
        with suppress(OSError):
            advice = "It cannot be interrupted, so nothing more is saved; with env.workers=1 it could be"
            os.write(2, f"error: {failure}\n{advice}\n".encode())
        os._exit(1)
