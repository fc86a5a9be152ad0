"""A launched server with all its descendants, which cannot outlive us however we die.

A real server sits behind a launcher script and ignores a closed socket, so the whole family has to be owned.
"""

import contextlib
import ctypes
import functools
import mmap
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

# Before it becomes the server, the shell leaves behind a watcher in the same process group. That reads from a pipe
# which only we hold open, and kills the group when the pipe closes.
_WATCHED = """exec 3<&0 </dev/null
(trap '' HUP INT TERM; read -r line <&3; kill -s KILL 0) &
exec "$@" 3<&-"""


class PosixFamily:
    def __init__(self, command: Sequence[str], log: IO[bytes]) -> None:
        # In a session of its own, a terminal's Ctrl-C does not reach it.
        self.leader = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    @functools.cached_property
    def _members(self) -> list[Path]:
        """Looked up once, when the server is up, because it means reading about every process on the machine."""
        members = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.getpgid(int(folder.name)) == self.leader.pid:
                    members.append(folder)
        return members

    def memory_bytes(self) -> int:
        """Zero on a system without /proc."""
        pages = 0
        for folder in self._members:
            with contextlib.suppress(OSError):
                pages += int((folder / "statm").read_bytes().split()[1])
        return pages * mmap.PAGESIZE

    def kill(self) -> None:
        # The watcher keeps the group's number from being reused, even after the leader is gone.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.leader.pid, signal.SIGKILL)
        if self.leader.stdin:
            self.leader.stdin.close()


class JobLimits(ctypes.Structure):
    """Windows' JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with names for the fields that we use."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set_limits", ctypes.c_size_t * 2),
        ("process_limit", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("priorities", ctypes.c_uint32 * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_limits", ctypes.c_size_t * 2),
        ("peak_process_memory", ctypes.c_size_t),
        ("peak_job_memory", ctypes.c_size_t),
    )


_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000
_CREATE_SUSPENDED, _CREATE_NEW_PROCESS_GROUP = 0x4, 0x200


class WindowsFamily:
    """A job object, which Windows empties when our handle to it closes."""

    def __init__(self, command: Sequence[str], log: IO[bytes], libraries: Any) -> None:
        self._kernel = kernel = libraries.kernel32
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        # Suspended, so that it starts no child outside the job; in a new group, so that Ctrl-C does not reach it.
        self.leader = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            creationflags=_CREATE_SUSPENDED | _CREATE_NEW_PROCESS_GROUP,
        )
        self._job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits, process = JobLimits(flags=_KILL_ON_JOB_CLOSE), ctypes.c_void_p(int(vars(self.leader)["_handle"]))
        if not (
            kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, ctypes.pointer(limits), ctypes.sizeof(limits))
            and kernel.AssignProcessToJobObject(self._job, process)
            and libraries.ntdll.NtResumeProcess(process) == 0
        ):
            self.kill()
            raise OSError(f"Windows would not run {command[0]} in a job object")

    def memory_bytes(self) -> int:
        limits = JobLimits()
        size = ctypes.sizeof(limits)
        self._kernel.QueryInformationJobObject(self._job, _EXTENDED_LIMITS, ctypes.pointer(limits), size, None)
        return limits.peak_job_memory

    def kill(self) -> None:
        self._kernel.CloseHandle(self._job)
        self.leader.kill()


Family = PosixFamily | WindowsFamily


def start_family(command: Sequence[str], log: IO[bytes]) -> Family:
    if sys.platform == "win32":
        return WindowsFamily(command, log, ctypes.windll)
    return PosixFamily(command, log)


def available_memory_bytes() -> int | None:
    with contextlib.suppress(OSError, IndexError):
        return 1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0])
    return None
