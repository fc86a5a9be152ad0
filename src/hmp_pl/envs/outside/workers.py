"""The worlds, shared out among worker processes.

Workers are new programs, so they inherit neither torch nor signal handlers. They talk over sockets, and show their
progress in a file without a name, so there is nothing to leave behind.
"""

import mmap
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from multiprocessing.connection import Pipe, wait

import numpy as np

from hmp_pl import streams
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.outside import worker
from hmp_pl.envs.outside.grouping import Groups
from hmp_pl.envs.outside.patience import POLL_SECONDS, Patience, Progress
from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.envs.outside.worlds import Report, Views
from hmp_pl.envs.protocol import Array
from hmp_pl.errors import EnvFailure
from hmp_pl.schema.plugins import same_launch_folder


class _Worker:
    def __init__(self, settings: PettingZooSettings, groups: Groups, worlds: slice) -> None:
        self.worlds, self._name = worlds, f"the worker for worlds {worlds.start} to {worlds.stop - 1} of {settings.id}"
        self.connection, theirs = Pipe()
        their_lifeline, self._lifeline = Pipe(duplex=False)
        with theirs, their_lifeline, tempfile.TemporaryFile() as shared:
            shared.truncate(Progress.BYTES)
            progress = Progress(mmap.mmap(shared.fileno(), Progress.BYTES))
            self.patience = Patience(settings.id, settings.step_timeout, progress)
            descriptors = [theirs.fileno(), shared.fileno(), their_lifeline.fileno()]
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", worker.__name__, *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                start_new_session=True,  # out of reach of the terminal's Ctrl-C, even while it starts
                env={
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(sys.path),
                    "OMP_NUM_THREADS": "1",
                    **same_launch_folder(),
                },
            )
        self.send((settings, groups, worlds.stop - worlds.start))

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # `receive` will find out why
            self.connection.send(message)

    def receive(self) -> Report:
        try:
            if not self.connection.poll():
                raise EOFError
            reply = self.connection.recv()
        except (EOFError, OSError):
            raise EnvFailure(f"{self._name} {self._fate()}") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _fate(self) -> str:
        try:
            status = self.process.wait(worker.GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its connection"
        if status >= 0:
            return f"exited with status {status}"
        hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
        return f"was killed by signal {-status} ({signal.strsignal(-status)}){hint}"

    def end(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(max(0.0, deadline - time.monotonic()))
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._lifeline.close()


def _joined(parts: Sequence[Views]) -> Views:
    return [
        Observation(**{name: np.concatenate([getattr(view, name) for view in team]) for name in team[0].blocks})
        for team in zip(*parts, strict=True)
    ]


class Workers:
    """Timed from here, so a hang is ended whatever state its worker is in."""

    def __init__(self, settings: PettingZooSettings, groups: Groups, count: int) -> None:
        bounds = [settings.num_envs * index // count for index in range(count + 1)]
        self._workers = [_Worker(settings, groups, slice(*span)) for span in pairwise(bounds)]

    def reset(self, keys: streams.Keys, first_world: int) -> Report:
        for one in self._workers:
            one.patience.first_world = first_world + one.worlds.start
            one.send(("reset", keys[one.worlds]))
        return self._gather()

    def step(self, actions: Sequence[Array]) -> Report:
        for one in self._workers:
            one.send(("step", [team[one.worlds] for team in actions]))
        return self._gather()

    def _gather(self) -> Report:
        """Replies are taken as they come, so that a slow worker cannot hide another's failure."""
        replies: dict[_Worker, Report] = {}
        while late := [one for one in self._workers if one not in replies]:
            ready = wait([one.connection for one in late], POLL_SECONDS)
            replies |= {one: one.receive() for one in late if one.connection in ready or one.process.poll() is not None}
            for one in late:
                if not ready and one not in replies:
                    one.patience.poll()
        reports = [replies[one] for one in self._workers]
        has_finals = any(report.final_views for report in reports)
        return Report(
            views=_joined([report.views for report in reports]),
            reward=list(map(np.concatenate, zip(*(report.reward for report in reports), strict=True))),
            truncated=list(map(np.concatenate, zip(*(report.truncated for report in reports), strict=True))),
            final_views=_joined([report.final_views or report.views for report in reports]) if has_finals else None,
            endings=[
                replace(ending, world=one.worlds.start + ending.world)
                for one in self._workers
                for ending in replies[one].endings
            ],
        )

    def close(self) -> None:
        deadline = time.monotonic() + worker.GRACE_SECONDS
        for one in self._workers:
            one.connection.close()
        while self._workers:
            self._workers.pop().end(deadline)
