"""`hmp-pl watch`"""

import argparse
import json
from contextlib import suppress
from pathlib import Path

import torch
import yaml

from hmp_pl.commands.arguments import PLAYER_HELP, add_contest_flags, choose_task, make_contest
from hmp_pl.commands.replay import add_ticks_flag
from hmp_pl.config import Config
from hmp_pl.envs.catalogue import describe_env
from hmp_pl.errors import UserError
from hmp_pl.evaluation.contest import check_seats, field_contestant
from hmp_pl.replay.catalogue import DEFAULT_VIEWER, viewer_for, viewer_of
from hmp_pl.replay.common.liveness import is_being_trained
from hmp_pl.replay.common.viewer import AnyReplay, Viewer
from hmp_pl.replay.contests import record_contest
from hmp_pl.replay.server import LiveServer
from hmp_pl.runs.checkpoint import LAST, find_checkpoint, read_checkpoint
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.players import Contestant, find_contestant, load_actor


class _Watcher:
    """Reads the checkpoint afresh for each episode, and so always plays the newest."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._run = options, Path(options.run).expanduser()

    def check(self) -> Viewer:
        """Refuse now what no amount of waiting would mend. Returns the viewer that the run seems to need."""
        options = self._options
        if not self._is_starting():
            return viewer_of(self.play(0))
        config = self._saved_config()
        if config is None and options.env is None:
            if options.opponent is not None:
                find_contestant(options.opponent)
            return DEFAULT_VIEWER
        task = choose_task(options.env, config)
        viewer = viewer_for(task, ticks=options.ticks)
        spec = describe_env(task)
        side = (config.side if config else 0) if options.side is None else options.side
        check_seats(task, spec, side, options.opponent)
        for team in range(len(spec.teams)):
            if team != side and options.opponent is not None:
                field_contestant(find_contestant(options.opponent, team), spec, team, task.name, greedy=True)
        return viewer

    def _saved_config(self) -> Config | None:
        """A job writes it before its first update."""
        if not (path := RunFolder(self._run).config).is_file():
            return None
        try:
            return Config.parse(yaml.safe_load(path.read_bytes()))
        except (yaml.YAMLError, UserError) as error:
            raise UserError(f"'{path}' is not the config of a run: {error}") from None

    def play(self, episode: int) -> AnyReplay:
        if self._is_starting():
            raise UserError(f"Waiting for the first checkpoint of '{self._run}'")
        options, checkpoint = self._options, read_checkpoint(find_checkpoint(self._run, LAST))
        player = Contestant(str(self._run), load_actor(checkpoint, team=options.side))
        contest = make_contest(
            player, opponent=options.opponent, env=options.env, side=options.side, sample=options.sample
        )
        return record_contest(contest, seed=options.seed, episode=episode, ticks=options.ticks)

    def is_live(self) -> bool:
        return is_being_trained(self._run.absolute())

    def _is_starting(self) -> bool:
        """A folder of runs, such as a sweep's, will never hold a checkpoint of its own."""
        run = self._run
        saved = (run / "checkpoints" / LAST).exists() or (run / LAST).exists()
        return run.is_dir() and not saved and not any(run.glob("*/checkpoints"))


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl watch",
        description="Serve a page that plays a run's newest checkpoint, episode after episode, until Ctrl-C.",
        epilog=PLAYER_HELP,
    )
    parser.add_argument("run", metavar="RUN", help="a run folder, which need not have a checkpoint yet")
    add_contest_flags(parser)
    add_ticks_flag(parser)
    parser.add_argument("--port", type=int, default=8765, help="0 takes any free one; default: %(default)s")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    options = parser.parse_args(arguments)
    if not options.host:
        raise UserError("--host is empty; give an address such as 127.0.0.1")
    torch.set_num_threads(1)
    watcher = _Watcher(options)
    viewer = watcher.check()
    server = LiveServer(options.host, options.port, watcher.play, watcher.is_live, viewer)
    with server, suppress(KeyboardInterrupt):
        message = f"Watching {options.run} at {server.url} (Ctrl-C stops)"
        print(json.dumps({"url": server.url}) if options.json else message, flush=True)
        server.serve_forever()
