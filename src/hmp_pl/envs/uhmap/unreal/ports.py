"""Free ports for a server, kept from this user's other runs until the server has taken them."""

import contextlib
import os
import socket
import tempfile
from pathlib import Path

from filelock import FileLock, Timeout


class PortReservation:
    """A lock file marks the port. The system drops the lock if we die, so no reservation goes stale."""

    def __init__(self, kind: socket.SocketKind) -> None:
        # Windows gives each user a temporary folder of their own.
        folder = Path(tempfile.gettempdir(), f"hmp-pl-ports-{os.getuid() if hasattr(os, 'getuid') else 0}")
        folder.mkdir(mode=0o700, exist_ok=True)
        while True:
            self.port = _free_port(kind)
            self._lock = FileLock(folder / f"{self.port}.lock", thread_local=False)
            with contextlib.suppress(Timeout):
                self._lock.acquire(blocking=False)
                return

    def release(self) -> None:
        with contextlib.suppress(OSError):
            Path(self._lock.lock_file).unlink()
        self._lock.release()


def _free_port(kind: socket.SocketKind) -> int:
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
