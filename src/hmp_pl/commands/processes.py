"""Worker processes that end with the one that started them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from hmp_pl.errors import RunFailure
from hmp_pl.schema.plugins import load_plugins


@contextmanager
def worker_processes(count: int) -> Iterator[Executor]:
    """Each loads the plugins. Whatever they are doing when the block ends, or this process dies, is given up."""
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    with ProcessPoolExecutor(count, context, _start, (theirs,)) as pool:
        try:
            yield pool
        except BrokenProcessPool:
            raise RunFailure("a worker process died, perhaps for want of memory; try fewer threads") from None
        except BaseException:
            ours.close()
            raise


def _start(lifeline: Connection) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C to all, and the parent answers it
    threading.Thread(target=end_with_parent, daemon=True).start()
    load_plugins()
