"""`hmp-pl eval`"""

import argparse
import csv
import io
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from hmp_pl.commands.arguments import PLAYER_HELP, add_contest_flags, make_contest
from hmp_pl.datamodules.evaluation import Outcomes, mean_interval, wilson_interval
from hmp_pl.envs.catalogue import check_env
from hmp_pl.envs.uhmap.settings import TaskSettings
from hmp_pl.errors import UserError
from hmp_pl.files import check_output, write_atomically
from hmp_pl.runs.players import find_contestant

_RESULTS = {0: "win", 1: "loss", -1: "draw"}


def evaluate(
    player: str | Path,
    *,
    opponent: str | Path | None = None,
    env: str | None = None,
    side: int | None = None,
    episodes: int = 1000,
    seed: int = 0,
    sample: bool = False,
    csv_file: str | Path | None = None,
    executable: str | Path | None = None,
    addresses: Sequence[str] = (),
    servers: int = 4,
) -> dict[str, Any]:
    """What `hmp-pl eval --json` prints."""
    output = None if csv_file is None else check_output(csv_file, (".csv",))
    opponent_name = None if opponent is None else str(opponent)
    contest = make_contest(
        find_contestant(str(player), side), opponent=opponent_name, env=env, side=side, sample=sample
    )
    side = contest.side
    if executable or addresses:
        if not isinstance(contest.task, TaskSettings):
            raise UserError(f"{contest.task.name} is not a UHMAP task, so it cannot be played on a server")
        changes: dict[str, Any] = {"backend": "unreal", "num_envs": len(addresses) or servers}
        changes |= {"unreal.executable": executable and str(executable), "unreal.address": list(addresses) or None}
        contest = replace(contest, task=contest.task.with_values(changes))
        check_env(contest.task)
    outcomes = contest.play(episodes=episodes, seed=seed)
    if output:
        write_atomically(output, _episode_table(outcomes, side).encode())
    wins = float((outcomes.ranking[:, side] == 0).sum())
    opponents = dict.fromkeys(other.name for team, other in enumerate(contest.teams) if team != side)
    return {
        "player": str(player),
        "opponent": " and ".join(opponents) or None,
        "env": contest.task.name,
        "backend": contest.task.backend,
        "side": side,
        "sampled": sample,
        "seed": seed,
        "episodes": episodes,
        "win_rate": wins / episodes,
        "win_rate_interval": list(wilson_interval(wins, episodes)),
        "draw_rate": float((outcomes.ranking[:, side] < 0).mean()),
        "mean_return": float(outcomes.returns[:, side].mean()),
        "mean_return_interval": list(mean_interval(outcomes.returns[:, side])),
        "mean_length": float(outcomes.length.mean()),
    }


def _episode_table(outcomes: Outcomes, side: int) -> str:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["episode", "result", "win", "return", "length", "end_reason"])
    for episode, rank in enumerate(outcomes.ranking[:, side].tolist()):
        total = round(float(outcomes.returns[episode, side]), 6)
        table.writerow(
            [episode, _RESULTS[rank], int(rank == 0), total, outcomes.length[episode], outcomes.end_reasons[episode]]
        )
    return text.getvalue()


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl eval", description="Score a player on seeds that training never uses.", epilog=PLAYER_HELP
    )
    parser.add_argument("player", metavar="PLAYER")
    parser.add_argument("--episodes", type=int, default=1000, metavar="N", help="default: %(default)s")
    add_contest_flags(parser)
    parser.add_argument("--csv", dest="csv_file", metavar="FILE", help="also write one row for each episode")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    unreal = parser.add_argument_group("to play on Unreal servers instead of the native simulator")
    source = unreal.add_mutually_exclusive_group()
    source.add_argument("--executable", metavar="FILE", help="the server to launch")
    source.add_argument(
        "--address",
        dest="addresses",
        action="append",
        default=[],
        metavar="HOST:PORT",
        help="a running one; repeat",
    )
    unreal.add_argument("--servers", type=int, default=4, metavar="N", help="how many to launch; default: %(default)s")
    options = vars(parser.parse_args(arguments))
    as_json = options.pop("json")
    torch.set_num_threads(1)  # more gain nothing at this size
    result = evaluate(**options)
    if as_json:
        print(json.dumps(result, indent=1))
        return
    against = f" against {result['opponent']}" if result["opponent"] else ""
    print(f"{result['player']}{against} on {result['env']} ({result['backend']} backend)")
    print(f"  episodes     {result['episodes']}")
    for key in ("win_rate", "mean_return") if result["opponent"] else ("mean_return",):
        low, high = result[f"{key}_interval"]
        print(f"  {key.replace('_', ' '):<13}{result[key]:.3f}  (95% interval {low:.3f} to {high:.3f})")
    print(f"  mean length  {result['mean_length']:.1f}")
