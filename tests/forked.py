"""Runs our commands as real processes, forked from a server that has imported torch and Lightning once.

Those imports take seconds, which would otherwise be most of the suite's time.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded", "tests.forked"])


def _main(arguments, cwd, env, logs):
    from hmp_pl.commands import main

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, log in enumerate(logs, start=1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.argv = arguments
    (main.train if arguments[0].endswith("train.py") else main.main)()


class Command:
    """`arguments` start with the path of train.py or of hmp-pl. The process leads a group of its own."""

    def __init__(self, arguments, cwd, env=None):
        self.arguments = [str(argument) for argument in arguments]
        self._folder = tempfile.TemporaryDirectory()
        self._logs = [Path(self._folder.name, name) for name in ("stdout", "stderr")]
        for log in self._logs:
            log.touch()
        self._process = _CONTEXT.Process(target=_main, args=(self.arguments, cwd, dict(env or os.environ), self._logs))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def output(self):
        """Stdout and stderr so far."""
        return [log.read_text(encoding="utf-8") for log in self._logs]

    def finish(self, timeout=300):
        self._process.join(timeout)
        if self.poll() is None:
            self.kill()
            raise subprocess.TimeoutExpired(self.arguments, timeout, *self.output())
        return subprocess.CompletedProcess(self.arguments, self.poll(), *self.output())

    def kill(self):
        self._process.kill()
        self._process.join()
