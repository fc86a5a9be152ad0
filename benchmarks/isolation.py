"""Runs a command in a network namespace that has only loopback, from which no other host can be reached.

python benchmarks/isolation.py COMMAND...
"""

import functools
import os
import shutil
import socket
import struct
import subprocess
import sys

_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 0x1  # SIOCGIFFLAGS, SIOCSIFFLAGS and IFF_UP


def is_isolated() -> bool:
    """A new namespace may also hold tunnel devices, but they are down."""
    import fcntl

    def is_up(name: str) -> bool:
        with socket.socket() as probe:
            reply = fcntl.ioctl(probe, _GET_FLAGS, struct.pack("16sH22x", name.encode(), 0))
        return bool(struct.unpack("16sH22x", reply)[1] & _UP)

    return sys.platform == "linux" and [name for _, name in socket.if_nameindex() if is_up(name)] == ["lo"]


@functools.cache
def isolating_prefix() -> list[str] | None:
    """What to put before a command; None if this system lets us make no namespace."""
    for flags in (["--net"], ["--net", "--map-root-user"]) if shutil.which("unshare") else ():
        prefix = ["unshare", *flags, sys.executable, __file__, "--inside"]
        if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
            return prefix
    return None


def run_isolated(command: list[str]) -> None:
    """Replaces this process."""
    if (prefix := isolating_prefix()) is None:
        sys.exit("no network namespace can be made here; this needs Linux, unshare, and root or user namespaces")
    os.execvp(prefix[0], [*prefix, *command])


def _inside(command: list[str]) -> None:
    import fcntl

    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    if not is_isolated():
        sys.exit("the namespace has more than loopback")
    os.execvp(command[0], command)


if __name__ == "__main__":
    _inside(sys.argv[2:]) if sys.argv[1] == "--inside" else run_isolated(sys.argv[1:])
