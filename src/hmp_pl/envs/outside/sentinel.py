"""Ends a process whose environment hangs while it holds the GIL, where no thread or signal handler can run.

The sentinel is a small program of its own: python -m hmp_pl.envs.outside.sentinel SHARED PARENT TIMEOUT NAME
"""

import mmap
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import suppress
from pathlib import Path

from hmp_pl.envs.outside.patience import POLL_SECONDS, Patience, Progress
from hmp_pl.errors import EnvFailure
from hmp_pl.system.machine import same_imports
from hmp_pl.system.signals import stop_requested, stopping_signals

_GRACE_SECONDS = 3.0  # a call that is only slow may still return, and then nothing is lost


class Pulse:
    """The signs of life that a process shows its sentinel, after its `Progress` in the same buffer."""

    BYTES = Progress.BYTES + 32

    def __init__(self, buffer: mmap.mmap | bytearray) -> None:
        self.progress = Progress(memoryview(buffer)[: Progress.BYTES])
        self._cells = memoryview(buffer)[Progress.BYTES :].cast("q")

    def begin(self, first_world: int) -> None:
        """Says that calls into the environment follow, until `end`."""
        self.beat()
        self._cells[3], self._cells[1] = first_world, True

    def beat(self) -> None:
        """Shows that Python still runs, and whether the job has been asked to stop."""
        self._cells[0], self._cells[2] = self._cells[0] + 1, stop_requested.is_set()

    def end(self) -> None:
        self._cells[1] = False

    def read(self) -> list[int]:
        return self._cells.tolist()


def _dismiss(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()


class Sentinel:
    """Starts the program, which watches `pulse` and reads the numbers of signals from `signal_descriptor`."""

    def __init__(self, name: str, timeout: float) -> None:
        with tempfile.TemporaryFile() as shared:
            shared.truncate(Pulse.BYTES)
            self.pulse = Pulse(mmap.mmap(shared.fileno(), Pulse.BYTES))
            arguments = map(str, (shared.fileno(), os.getpid(), timeout, name))
            # It stays in our group, so that Ctrl-Z suspends it too, and it inherits a mask against the other signals.
            unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, stopping_signals())
            try:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    pass_fds=[shared.fileno()],
                    env=same_imports(),
                )
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        assert process.stdin is not None
        self.signal_descriptor = process.stdin.fileno()
        os.set_blocking(self.signal_descriptor, False)
        self.close = weakref.finalize(self, _dismiss, process)


def _is_suspended(pid: int) -> bool:
    """Tells whether that process alone was stopped, as by a debugger. Only Linux says."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] in (b"T", b"t")
    return False


def _wait_for_hang(pulse: Pulse, parent: int, name: str, timeout: float) -> EnvFailure | None:
    """Returns the failure of a call that is overdue and lets nothing else run, or None once the parent has gone."""
    patience, failure, overdue_polls = Patience(name, timeout, pulse.progress), None, 0
    last_beat = signalled_beat = -1
    while os.getppid() == parent:
        time.sleep(POLL_SECONDS)
        beat, is_calling, is_stopping, first_world = pulse.read()
        if select.select([0], [], [], 0)[0] and set(os.read(0, 4096)) & set(stopping_signals()):
            signalled_beat = beat
        if beat != last_beat or not is_calling or _is_suspended(parent):
            patience, failure, overdue_polls, last_beat = Patience(name, timeout, pulse.progress), None, 0, beat
            continue
        if is_stopping or signalled_beat == beat:
            stop_requested.set()
        else:
            stop_requested.clear()
        patience.first_world = first_world
        try:
            patience.poll()
        except EnvFailure as error:
            failure, overdue_polls = failure or error, overdue_polls + 1
            if overdue_polls * POLL_SECONDS >= _GRACE_SECONDS:
                return failure
    return None


def main() -> None:
    shared, parent, timeout, name = sys.argv[1:]
    if failure := _wait_for_hang(Pulse(mmap.mmap(int(shared), Pulse.BYTES)), int(parent), name, float(timeout)):
        advice = (
            "It holds the GIL, so the process is killed, and a run can be resumed; env.workers=1 would stop cleanly"
        )
        with suppress(OSError):  # the terminal may be gone
            os.write(2, f"error: {failure}\n{advice}\n".encode())
        os.kill(int(parent), signal.SIGKILL)


if __name__ == "__main__":
    main()
