"""`hmp-pl replay`"""

import argparse
import json
import sys
from pathlib import Path

import torch

from hmp_pl.commands.arguments import PLAYER_HELP, add_contest_flags, add_override_arguments, make_contest
from hmp_pl.commands.task_overrides import TaskOverrides
from hmp_pl.config import MAX_EPISODES
from hmp_pl.envs.catalogue import describe_env
from hmp_pl.envs.scripted import STANDARD
from hmp_pl.errors import UserError
from hmp_pl.evaluation.contest import Contest, field_contestant
from hmp_pl.replay.catalogue import viewer_of
from hmp_pl.replay.common.viewer import DEFAULT_TICKS, AnyReplay
from hmp_pl.replay.contests import record_contest
from hmp_pl.replay.page import replay_page
from hmp_pl.replay.reading import read_replay
from hmp_pl.runs.names import PRETRAINED
from hmp_pl.runs.players import find_contestant
from hmp_pl.runs.trust import allowing
from hmp_pl.system.extras import require_extra
from hmp_pl.system.files import check_output, unused_name, write_atomically

_RECORDING_FLAGS = ("episode", "teammate", "opponent", "env", "side", "seed", "sample", "ticks", "config_dir")


def _parse_teammates(entries: list[str]) -> dict[str, int]:
    teammates = {}
    for entry in entries:
        type_name, _, member = (part.strip() for part in entry.rpartition("="))
        if not (type_name and member.isdecimal()):
            raise UserError(f"--teammate '{entry}' should be TYPE=ID, such as drone=3; hmp-pl matrix lists the ids")
        if type_name in teammates:
            raise UserError(f"--teammate names '{type_name}' twice; all units of a type share one controller")
        teammates[type_name] = int(member)
    return teammates


def _contest(player: str, options: argparse.Namespace, changes: TaskOverrides) -> Contest:
    return make_contest(
        find_contestant(player, options.side),
        opponent=options.opponent,
        env=options.env,
        side=options.side,
        sample=options.sample,
        overrides=changes,
        config_dir=None if options.config_dir is None else Path(options.config_dir).expanduser(),
    )


def _default_contest(options: argparse.Namespace, changes: TaskOverrides) -> Contest:
    """The pretrained policy plays if it fits the task, and else the task's standard script."""
    contest = _contest(PRETRAINED, options, changes)
    spec = describe_env(contest.task)
    try:
        field_contestant(contest.player, spec, contest.side, contest.task.name, greedy=True)
    except UserError:
        return _contest(STANDARD, options, changes)
    return contest


def _record(options: argparse.Namespace) -> AnyReplay:
    if not 0 <= options.episode < MAX_EPISODES:
        raise UserError(f"--episode should be between 0 and {MAX_EPISODES - 1:,}, got {options.episode}")
    teammates = _parse_teammates(options.teammate)
    torch.set_num_threads(1)
    changes = TaskOverrides.parse(options.overrides)
    with allowing(changes.allowed_settings()):
        is_named = options.player is not None
        contest = _contest(options.player, options, changes) if is_named else _default_contest(options, changes)
        replay = record_contest(
            contest, seed=options.seed, episode=options.episode, teammates=teammates, ticks=options.ticks
        )
    if not is_named and contest.player.saved is None:
        print(f"{PRETRAINED} does not fit this task, so the script {contest.player.name} played.", file=sys.stderr)
    return replay.model_copy(update={"caption": " · ".join([replay.caption, *changes.lines])})


def _encode(replay: AnyReplay, suffix: str) -> bytes:
    if suffix == ".gif":
        return viewer_of(replay).gif(replay)
    return replay_page(replay).encode() if suffix == ".html" else replay.to_json()


def add_ticks_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ticks", type=int, metavar="N", help=f"how long a world that never ends is recorded; default: {DEFAULT_TICKS}"
    )


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl replay",
        description="Record one episode as a self-contained page, a GIF or data.",
        epilog=f"{PLAYER_HELP} Give a .json replay instead to draw it again.",
    )
    parser.add_argument(
        "player", nargs="?", metavar="PLAYER", help=f"default: {PRETRAINED} if it fits, or the task's standard script"
    )
    add_override_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="ends in .html, .gif or .json; default: a new page")
    parser.add_argument("--episode", type=int, default=0, metavar="N", help="a row of hmp-pl eval --csv; default: 0")
    parser.add_argument(
        "--teammate", action="append", default=[], metavar="TYPE=ID", help="let a league member play a unit type"
    )
    add_contest_flags(parser)
    add_ticks_flag(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    options = parser.parse_intermixed_args(arguments)
    first = options.player or ""
    if first.lstrip("+").startswith(("env=", "env.")) and "=" in first:  # the player was left out
        options.player, options.overrides = None, [first, *options.overrides]
    name = unused_name(Path("replay.html")) if options.output is None else options.output
    output = check_output(name, (".html", ".gif", ".json"))
    if output.suffix.lower() == ".gif":
        require_extra("plots", "a GIF")

    source = Path(options.player or "").expanduser()
    if source.suffix.lower() == ".json" and not source.is_dir():
        flags = [flag for flag in _RECORDING_FLAGS if getattr(options, flag) != parser.get_default(flag)]
        if given := [*options.overrides, *(f"--{flag.replace('_', '-')}" for flag in flags)]:
            raise UserError(f"'{source}' is already recorded, so {given[0]} cannot change it; give a PLAYER instead")
        replay = read_replay(source)
    else:
        replay = _record(options)
    content = _encode(replay, output.suffix.lower())
    write_atomically(output, content)

    facts, outcome = viewer_of(replay).summarise(replay)
    if options.json:
        print(json.dumps({"file": str(output), "bytes": len(content), **facts}, indent=1))
        return
    print(f"{replay.title}: {outcome}")
    print(f"wrote {output} ({len(content) / 1000:,.0f} kB)")
