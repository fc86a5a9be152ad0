"""`hmp-pl watch`"""

import argparse
import json
from contextlib import suppress
from pathlib import Path

import torch

from hmp_pl.commands.arguments import PLAYER_HELP, add_contest_flags, make_contest
from hmp_pl.errors import UserError
from hmp_pl.replay.contests import record_contest
from hmp_pl.replay.format import Replay
from hmp_pl.replay.server import LiveServer
from hmp_pl.runs.checkpoint import LAST, find_checkpoint, read_checkpoint
from hmp_pl.runs.contest import Contest
from hmp_pl.runs.players import Contestant, load_actor


class _Watcher:
    """Reads the checkpoint afresh for each episode, and so always plays the newest."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._run = options, Path(options.run).expanduser()

    def check(self) -> None:
        """Refuse now what no amount of waiting would mend."""
        if self._is_starting():
            self._contest(Contestant("random"))
        else:
            self.play(0)

    def play(self, episode: int) -> Replay:
        if self._is_starting():
            raise UserError(f"Waiting for the first checkpoint of '{self._run}'")
        checkpoint = read_checkpoint(find_checkpoint(self._run, LAST))
        contest = self._contest(Contestant(str(self._run), load_actor(checkpoint, team=self._options.side)))
        return record_contest(contest, seed=self._options.seed, episode=episode)

    def _is_starting(self) -> bool:
        """A folder of runs, such as a sweep's, will never hold a checkpoint of its own."""
        run = self._run
        saved = (run / "checkpoints" / LAST).exists() or (run / LAST).exists()
        return run.is_dir() and not saved and not any(run.glob("*/checkpoints"))

    def _contest(self, player: Contestant) -> Contest:
        options = self._options
        return make_contest(
            player, opponent=options.opponent, env=options.env, side=options.side, sample=options.sample
        )


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl watch",
        description="Serve a page that plays a run's newest checkpoint, episode after episode, until Ctrl-C.",
        epilog=PLAYER_HELP,
    )
    parser.add_argument("run", metavar="RUN", help="a run folder, which need not have a checkpoint yet")
    add_contest_flags(parser)
    parser.add_argument("--port", type=int, default=8765, help="0 takes any free one; default: %(default)s")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    options = parser.parse_args(arguments)
    if not options.host:
        raise UserError("--host is empty; give an address such as 127.0.0.1")
    torch.set_num_threads(1)
    watcher = _Watcher(options)
    watcher.check()
    with LiveServer(options.host, options.port, watcher.play) as server, suppress(KeyboardInterrupt):
        message = f"Watching {options.run} at {server.url} (Ctrl-C stops)"
        print(json.dumps({"url": server.url}) if options.json else message, flush=True)
        server.serve_forever()
