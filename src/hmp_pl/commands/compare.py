"""`hmp-pl compare`"""

import argparse
import json
from pathlib import Path
from typing import Any

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.envs.uhmap.native.assumptions import Assumptions
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.envs.uhmap.unreal.drift import HP_TOLERANCE, POSITION_TOLERANCE, measure, record
from hmp_pl.envs.uhmap.unreal.exchange import Exchange
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.system.files import check_output, write_atomically

_MAX_EPISODES = 200
_FOR_A_LIVE_SERVER: dict[str, Any] = {"env": "uhmap_adversial", "episodes": 10, "seed": 0, "save": None}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hmp-pl compare",
        description="Play the same episodes on a server and on the native simulator, and report how far they drift.",
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--executable", metavar="PATH", help="launch this server")
    source.add_argument("--address", metavar="HOST:PORT", help="attach to a running server or editor")
    source.add_argument("--from", dest="file", metavar="FILE", help="use an exchange that --save wrote")
    parser.add_argument("--env", metavar="NAME", help="default: {env}".format(**_FOR_A_LIVE_SERVER))
    parser.add_argument("--episodes", type=int, metavar="N", help="default: {episodes}".format(**_FOR_A_LIVE_SERVER))
    parser.add_argument("--seed", type=int, metavar="S", help="default: {seed}".format(**_FOR_A_LIVE_SERVER))
    parser.add_argument("--save", metavar="FILE", help="keep the server's exchange as a .jsonl file")
    parser.add_argument(
        "--assume", action="append", default=[], metavar="NAME=VALUE", help="change a constant of the simulator"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    return parser


def _record(server: dict[str, str | None], *, env: str, episodes: int, seed: int, save: str | None) -> Exchange:
    if env not in group_options("env"):
        raise UserError(unknown_name("env", env, group_options("env")))
    if not 1 <= episodes <= _MAX_EPISODES:
        raise UserError(f"--episodes should be between 1 and {_MAX_EPISODES}, got {episodes}")
    task = load_config([f"env={env}"]).env.model_dump()
    if task["kind"] != "uhmap":
        raise UserError(f"{env} is not a UHMAP task, so no server plays it; choose one of the uhmap_ tasks")
    settings = TaskSettings.parse(task | {"backend": "unreal", "unreal": task["unreal"] | server})
    output = None if save is None else check_output(save, (".jsonl",))
    exchange = record(settings, episodes=episodes, seed=seed)
    if output:
        write_atomically(output, exchange.to_bytes())
    return exchange


def _describe(result: dict[str, Any]) -> str:
    episodes, damage, length = result["episodes"], result["mean_damage"], result["mean_length"]
    lines = [f"{result['server']} against the native simulator: {len(episodes)} episodes of {result['env']}", ""]
    lines.append(f"{'step':>6}  {'position drift, cm':>21}  {'hit point drift':>21}")
    lines.append(f"{'':>6}" + f"  {'mean':>10} {'max':>10}" * 2)
    rows: list[dict[str, Any]] = [*result["by_step"], result | {"step": "all"}]
    for row in rows:
        cells = ("  {mean:10.2f} {max:10.2f}".format(**row[key]) for key in ("position_drift", "hp_drift"))
        lines.append(f"{row['step']:>6}{''.join(cells)}")
    lines += [
        "",
        f"  damage per episode  {damage['server']:.1f} on the server, {damage['native']:.1f} here",
        f"  episode length      {length['server']:.1f} on the server, {length['native']:.1f} here",
        f"  same outcome        {result['same_outcome_rate']:.0%} of episodes",
        f"  first key object    {'the same' if result['same_first_object'] else 'differs; see marker_is_first_object'}",
        "",
    ]
    firsts = [episode["first_drift_step"] for episode in episodes if episode["first_drift_step"] is not None]
    if result["matches"]:
        lines.append(f"They match, to {POSITION_TOLERANCE:g} cm and {HP_TOLERANCE:g} hit points.")
    else:
        lines.append(f"They differ, first at step {min(firsts)}." if firsts else "They differ.")
    return "\n".join(lines)


def run(arguments: list[str]) -> None:
    options = _parser().parse_args(arguments)
    Assumptions.from_words(options.assume)  # so that a mistake is reported before any episode is played
    given = {name: value for name in _FOR_A_LIVE_SERVER if (value := getattr(options, name)) is not None}
    if options.file is None:
        server = {"executable": options.executable, "address": options.address}
        exchange = _record(server, **_FOR_A_LIVE_SERVER | given)
    elif given:
        raise UserError(f"--{next(iter(given))} is for a live server; leave it out with --from")
    else:
        exchange = Exchange.load(Path(options.file).expanduser())
    result = measure(exchange, Assumptions.from_words([f"version={exchange.game_version}", *options.assume]))
    print(json.dumps(result, indent=1) if options.json else _describe(result))
