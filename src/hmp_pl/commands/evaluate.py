"""`hmp-pl eval`"""

import argparse
import csv
import io
import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from hmp_pl.commands.arguments import PLAYER_HELP, add_contest_flags, make_contest
from hmp_pl.datamodules.evaluation import mean_interval, wilson_interval
from hmp_pl.envs.catalogue import check_env
from hmp_pl.envs.realm.settings import RealmSettings
from hmp_pl.envs.uhmap.settings import TaskSettings
from hmp_pl.errors import UserError
from hmp_pl.files import check_output, write_atomically
from hmp_pl.reports.lifetimes import interval_text
from hmp_pl.runs.contest import DEFAULT_REALMS, Contest
from hmp_pl.runs.players import find_contestant

_DEFAULT_EPISODES = 1000
_RESULTS = {0: "win", 1: "loss", -1: "draw"}


def evaluate(
    player: str | Path,
    *,
    opponent: str | Path | None = None,
    env: str | None = None,
    side: int | None = None,
    episodes: int | None = None,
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
    is_realm = isinstance(contest.task, RealmSettings)
    if opponent is None:
        contest = contest.among_its_own()
    if episodes is None:
        episodes = DEFAULT_REALMS if is_realm else _DEFAULT_EPISODES
    scores, rows = (_lifetimes if is_realm else _results)(contest, episodes, seed)
    if output:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        write_atomically(output, text.getvalue().encode())
    own = contest.own_teams if is_realm else [side]
    opponents = dict.fromkeys(other.name for team, other in enumerate(contest.teams) if team not in own)
    return {
        "player": str(player),
        "opponent": " and ".join(opponents) or None,
        "env": contest.task.name,
        "backend": contest.task.backend,
        "side": side,
        "sampled": sample,
        "seed": seed,
        "episodes": episodes,
        **scores,
    }


def _results(contest: Contest, episodes: int, seed: int) -> tuple[dict[str, Any], Iterable[Sequence[object]]]:
    """The scores, and the rows of the CSV file."""
    outcomes = contest.play(episodes=episodes, seed=seed)
    ranks, returns = outcomes.ranking[:, contest.side], outcomes.returns[:, contest.side]
    wins = float((ranks == 0).sum())
    scores = {
        "win_rate": wins / episodes,
        "win_rate_interval": list(wilson_interval(wins, episodes)),
        "draw_rate": float((ranks < 0).mean()),
        "mean_return": float(returns.mean()),
        "mean_return_interval": list(mean_interval(returns)),
        "mean_length": float(outcomes.length.mean()),
    }
    columns = zip(ranks.tolist(), returns.tolist(), outcomes.length, outcomes.end_reasons, strict=True)
    rows = (
        [episode, _RESULTS[rank], int(rank == 0), round(total, 6), length, reason]
        for episode, (rank, total, length, reason) in enumerate(columns)
    )
    return scores, itertools.chain([["episode", "result", "win", "return", "length", "end_reason"]], rows)


def _lifetimes(contest: Contest, realms: int, seed: int) -> tuple[dict[str, Any], Iterable[Sequence[object]]]:
    taken, teams = contest.take_census(worlds=realms, seed=seed), contest.own_teams
    mean = taken.mean(teams)
    interval = mean.interval and list(mean.interval)
    scores = {
        "lifetime": mean.value,
        "lifetime_interval": interval,
        "lives": taken.count(teams),
        "max_age": contest.task.by_key()["census.max_age"],
        "outlasted_share": taken.outlasted_share(teams),
        "populations": [
            {"population": team, "player": one.name, "lifetime": taken.mean([team]).value}
            for team, one in enumerate(contest.teams)
        ],
        "mean_return": mean.value,
        "mean_return_interval": interval,
    }
    rows = (
        [realm, team, one.name, taken.lives[realm, team], taken.ticks[realm, team], taken.outlasted[realm, team]]
        for realm in range(realms)
        for team, one in enumerate(contest.teams)
    )
    return scores, itertools.chain([["episode", "population", "player", "lives", "ticks", "outlasted"]], rows)


def _print_lifetimes(result: dict[str, Any]) -> None:
    print(f"  realms       {result['episodes']}, with {result['lives']:,} lives")
    print(f"  lifetime     {result['lifetime']:.1f} ticks  (95% interval {interval_text(result['lifetime_interval'])})")
    print(f"  outlasted    {result['outlasted_share']:.1%} reached {result['max_age']:,} ticks, and count as that long")
    print("  populations  " + "  ".join(f"{one['lifetime']:.1f}" for one in result["populations"]))


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl eval", description="Score a player on seeds that training never uses.", epilog=PLAYER_HELP
    )
    parser.add_argument("player", metavar="PLAYER")
    parser.add_argument(
        "--episodes", type=int, metavar="N", help=f"default: {_DEFAULT_EPISODES}, or {DEFAULT_REALMS} realms"
    )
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
    if "lifetime" in result:
        _print_lifetimes(result)
        return
    print(f"  episodes     {result['episodes']}")
    for key in ("win_rate", "mean_return") if result["opponent"] else ("mean_return",):
        low, high = result[f"{key}_interval"]
        print(f"  {key.replace('_', ' '):<13}{result[key]:.3f}  (95% interval {low:.3f} to {high:.3f})")
    print(f"  mean length  {result['mean_length']:.1f}")
