"""Starts a private Ray cluster, or joins one."""

import logging
import os
import secrets
import signal
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmp_pl.compiler import cache
from hmp_pl.envs.uhmap.unreal.settings import split_address
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.system.machine import same_imports

_CONNECT_SECONDS = 10
# Ray reads these when it is imported. Despite its name, the first keeps every service on loopback on Linux too.
_PRIVATE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}


@contextmanager
def local_cluster(cpus: int) -> Iterator[str]:
    """Yields the address. Only this process and its children can join, since only they have the token.

    The cluster has a session of its own, so that a signal to our process group leaves us the time to save.
    """
    os.environ.update(_PRIVATE)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with tempfile.TemporaryDirectory(prefix="hmp-pl-ray-") as home:
        # Even with usage reports off, Ray probes the clouds' metadata services unless it finds this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        variables = same_imports() | {"HOME": home, "USERPROFILE": home, "PYTHONUSERBASE": site.getuserbase()}
        variables[cache.VARIABLE] = str(cache.cache_folder())  # which would otherwise move with the home
        command = [sys.executable, "-P", "-m", "hmp_pl.datamodules.remote.head", str(cpus)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, start_new_session=True) as head:
            assert head.stdout is not None
            if not (address := head.stdout.readline().decode().strip()):
                raise RunFailure("a local Ray cluster could not be started; Ray's own message is above")
            yield address


@contextmanager
def joined(address: str) -> Iterator[None]:
    try:
        # Ray itself would go on trying for minutes.
        socket.create_connection(split_address(address), _CONNECT_SECONDS).close()
    except OSError as error:
        raise UserError(
            f"nothing answers at rollout.address={address} ({error}); give the address that `ray start --head` printed"
        ) from None
    import ray

    handler = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address=address, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(f"the Ray cluster at {address} cannot be joined: {error}") from None
    try:
        signal.signal(signal.SIGTERM, handler)  # Ray's own would exit with the wrong status
        yield
    finally:
        ray.shutdown()
