"""The program of a worker process: python -m hmp_pl.envs.outside.worker CONNECTION PROGRESS LIFELINE"""

import mmap
import os
import signal
import sys
import time
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection

from hmp_pl.envs.outside.patience import Progress
from hmp_pl.envs.outside.worlds import Worlds, read_layout
from hmp_pl.errors import EnvFailure, UserError

GRACE_SECONDS = 2.0  # for environments to close


def _end_group() -> None:
    """With whatever the environments have started."""
    os.killpg(os.getpgrp(), signal.SIGKILL)


def _outlive_nobody(lifeline: int, connection: int) -> None:
    """Ends the worker soon after the trainer, as a closed connection cannot while an environment hangs.

    A process does the waiting, since a thread could not run beside an environment that holds the GIL.
    """
    if os.fork() == 0:
        os.close(connection)
        os.read(lifeline, 1)  # nothing is ever written, so it returns when the trainer has gone
        time.sleep(GRACE_SECONDS)
        _end_group()
    os.close(lifeline)


def _serve(connection: Connection, progress: Progress) -> None:
    settings, groups, count = connection.recv()
    with ExitStack() as stack:
        try:
            layout = read_layout(settings, progress, groups)
            worlds = stack.enter_context(closing(Worlds(settings, layout, count, progress)))
            while True:
                method, argument = connection.recv()
                connection.send(getattr(worlds, method)(argument))
        except (UserError, EnvFailure, MemoryError) as error:
            connection.send(error)  # before closing, which a broken environment may never finish


def main() -> None:
    descriptor, shared, lifeline = map(int, sys.argv[1:])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the trainer needs us to finish its update before it saves
    os.set_inheritable(descriptor, False)
    progress = Progress(mmap.mmap(shared, Progress.BYTES))
    os.close(shared)
    _outlive_nobody(lifeline, descriptor)
    with suppress(EOFError, ConnectionError):
        _serve(Connection(descriptor), progress)
    with suppress(OSError):
        sys.stdout.flush()
    _end_group()


if __name__ == "__main__":
    main()
