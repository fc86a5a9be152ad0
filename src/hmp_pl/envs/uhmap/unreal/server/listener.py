"""The server's process: its log, its one connection, and its exit."""

import contextlib
import logging
import socket
import sys
from pathlib import Path

from hmp_pl.envs.uhmap.timing import ticks_per_step
from hmp_pl.envs.uhmap.unreal.connection import Connection, PeerGone
from hmp_pl.envs.uhmap.unreal.framing import OversizedFrame, WireError
from hmp_pl.envs.uhmap.unreal.server.flags import USAGE, Flags, read_flags
from hmp_pl.envs.uhmap.unreal.server.simulation import Simulation
from hmp_pl.errors import UserError

_READ_SECONDS = 24 * 3600

_log = logging.getLogger(__name__)


def serve(connection: Connection, simulation: Simulation) -> None:
    """Unlike Unreal, this does not run on once its client is gone."""
    try:
        while not simulation.asked_to_exit:
            try:
                request = connection.receive()
            except PeerGone:
                raise
            except OversizedFrame as error:
                _log.warning("%s; it is dropped, and answered when it ends", error)
                continue
            except WireError as error:
                _log.warning("%s; it acts as skip_frame", error)
                request = b'{"DataCmd":"skip_frame"}'
            connection.send(simulation.answer(request))
        _log.info("exiting, as the client asked")
    except WireError as error:
        _log.info("exiting, because %s", error)


def _open_log(name: str | None) -> None:
    handlers: list[logging.Handler] = [logging.StreamHandler(sys.stdout)]
    if name:
        try:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            handlers.append(logging.FileHandler(name, encoding="utf-8", errors="replace"))
        except OSError as error:
            raise UserError(f"cannot write -ABSLOG={name}: {error.strerror}") from None
    logging.basicConfig(level=logging.INFO, format="%(asctime)s server: %(message)s", handlers=handlers)


def _accept_one(flags: Flags) -> socket.socket:
    try:
        listener = socket.create_server((flags.host, flags.port), backlog=8)
    except (OSError, TypeError) as error:
        raise UserError(f"cannot listen on {flags.host}:{flags.port} ({error}); change -TcpPort or -TcpHost") from None
    with listener:
        _log.info("listening on %s:%d; a step is %d ticks", flags.host, flags.port, ticks_per_step(flags.step_seconds))
        return listener.accept()[0]


def main() -> None:
    if {"-h", "-help", "--help"} & set(sys.argv[1:]):
        print(USAGE)
        return
    try:
        flags = read_flags(sys.argv[1:])
        _open_log(flags.log_file)
        for name in flags.unknown:
            _log.warning("ignoring the flag -%s", name)
        simulation = Simulation(
            level=flags.level, step_seconds=flags.step_seconds, seed=flags.seed, assumptions=flags.assumptions
        )
        with contextlib.closing(Connection(_accept_one(flags), _READ_SECONDS)) as connection:
            serve(connection, simulation)
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
