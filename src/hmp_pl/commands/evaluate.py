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

from hmp_pl.commands.arguments import PLAYER_HELP, add_contest_flags, add_override_arguments, make_contest
from hmp_pl.commands.task_overrides import TaskOverrides
from hmp_pl.envs.catalogue import check_env, describe_env, without_servers
from hmp_pl.envs.scripted import ALL_SCRIPTS
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.errors import UserError
from hmp_pl.evaluation.catalogue import SCORINGS, scoring_of
from hmp_pl.evaluation.contest import Contest
from hmp_pl.evaluation.scorecard import opposing_scripts, scorecard
from hmp_pl.evaluation.scoring import Result
from hmp_pl.evaluation.trajectories import episode_file
from hmp_pl.reports.catalogue import score_text
from hmp_pl.runs.players import find_contestant
from hmp_pl.runs.trust import allowing
from hmp_pl.system.files import check_output, write_atomically


def evaluate(
    player: str | Path,
    *,
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    opponent: str | Path | None = None,
    env: str | None = None,
    side: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    sample: bool = False,
    csv_file: str | Path | None = None,
    save_episodes: str | Path | None = None,
    executable: str | Path | None = None,
    addresses: Sequence[str] = (),
    servers: int = 4,
    allow: Sequence[str] = (),
) -> dict[str, Any]:
    """What `hmp-pl eval --json` prints."""
    changes, folder = TaskOverrides.parse(overrides), None if config_dir is None else Path(config_dir).expanduser()
    if save_episodes is not None and opponent == ALL_SCRIPTS:
        raise UserError("--save-episodes writes the games against one opponent; name it instead of 'all'")
    table = None if csv_file is None else check_output(csv_file, (".csv",))
    archive = None if save_episodes is None else check_output(save_episodes, (".npz",))

    def against(opponent: str | None) -> Contest:
        contest = make_contest(
            contestant, opponent=opponent, env=env, side=side, sample=sample, overrides=changes, config_dir=folder
        )
        return _on_servers(contest, executable, addresses, servers) if executable or addresses else contest

    def score(contest: Contest) -> Result:
        scoring = scoring_of(contest.task)
        count = scoring.default_episodes if episodes is None else episodes
        return noted(scoring.score(contest, episodes=count, seed=seed, keep=archive is not None))

    def noted(result: Result) -> Result:
        return replace(result, document=result.document | {"overrides": list(overrides)}) if overrides else result

    with allowing([*allow, *changes.allowed_settings()]):
        contestant = find_contestant(str(player), side)
        if opponent == ALL_SCRIPTS:
            contest = make_contest(contestant, env=env, side=side, overrides=changes, config_dir=folder)
            result = noted(scorecard({script: score(against(script)) for script in opposing_scripts(contest)}))
        else:
            result = score(contest := against(None if opponent is None else str(opponent)))
    if table:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(result.rows)
        write_atomically(table, text.getvalue().encode())
    if archive and result.trajectories:
        spec = describe_env(without_servers(contest.task)).teams[contest.side]
        about = {"result": result.document, "task": contest.task.model_dump(mode="json")}
        write_atomically(archive, episode_file(result.trajectories, spec, about))
    return result.document


def _on_servers(contest: Contest, executable: str | Path | None, addresses: Sequence[str], servers: int) -> Contest:
    if not isinstance(contest.task, TaskSettings):
        raise UserError(f"{contest.task.name} is not a UHMAP task, so it cannot be played on a server")
    changes: dict[str, Any] = {"backend": "unreal", "num_envs": len(addresses) or servers}
    changes |= {"unreal.executable": executable and str(executable), "unreal.address": list(addresses) or None}
    check_env(task := contest.task.with_values(changes))
    return replace(contest, task=task)


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl eval",
        description="Score a player on seeds that training never uses. --opponent all plays every script.",
        epilog=PLAYER_HELP,
    )
    parser.add_argument("player", metavar="PLAYER")
    add_override_arguments(parser)
    defaults = ", or ".join(f"{one.default_episodes} {one.unit}" for one in SCORINGS)
    parser.add_argument("--episodes", type=int, metavar="N", help=f"default: {defaults}")
    add_contest_flags(parser)
    parser.add_argument("--csv", dest="csv_file", metavar="FILE", help="also write one row for each episode")
    parser.add_argument("--save-episodes", metavar="FILE", help="also write the player's trajectories, as .npz")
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
    options = vars(parser.parse_intermixed_args(arguments))
    as_json = options.pop("json")
    torch.set_num_threads(1)  # more gain nothing at this size
    result = evaluate(**options)
    print(json.dumps(result, indent=1) if as_json else score_text(result))
