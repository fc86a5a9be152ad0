"""The signals that ask a job to save and stop."""

import signal
import threading

INTERRUPTS = (signal.SIGINT, signal.SIGTERM)
# A closed terminal, and the warnings that SLURM and submitit give before a time limit or a preemption.
_WARNINGS = tuple(getattr(signal, name) for name in ("SIGHUP", "SIGUSR1", "SIGUSR2") if hasattr(signal, name))

# Set while the job has been asked to stop, so that a hung call is given up before the job is killed.
stop_requested = threading.Event()


def stopping_signals() -> list[signal.Signals]:
    """A warning that the user has had ignored, as `nohup` does, stays ignored."""
    return [*INTERRUPTS, *(number for number in _WARNINGS if signal.getsignal(number) != signal.SIG_IGN)]
