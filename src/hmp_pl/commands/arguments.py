"""Flags that the tools share."""

import argparse
from pathlib import Path

from hmp_pl.commands.composition import group_options, load_config, removes_an_entry
from hmp_pl.commands.config_files import load_config_file
from hmp_pl.commands.shell import hydra_quoted, search_path
from hmp_pl.commands.task_overrides import TaskOverrides
from hmp_pl.config import Config
from hmp_pl.envs.catalogue import EnvSettings, describe_env, without_servers
from hmp_pl.envs.protocol import EnvSpec
from hmp_pl.envs.scripted import STANDARD, resolve_script, scripts_for
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.evaluation.catalogue import scoring_of
from hmp_pl.evaluation.contest import Contest, check_seats
from hmp_pl.runs.checkpoint import LAST, find_checkpoint, read_checkpoint
from hmp_pl.runs.players import Contestant, SavedActor, find_contestant, first_pool_player

PLAYER_HELP = (
    "A PLAYER is a run folder (its best.ckpt), a checkpoint, a league member as RUN@ID, a script's name, "
    "or pretrained, champion, former_champion or hit_and_run, which come with hmp_pl."
)
_UNCHANGED = TaskOverrides()


def add_contest_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--opponent", metavar="PLAYER", help="default: the one it was evaluated against in training")
    parser.add_argument(
        "--env", metavar="NAME", help="a task, or a run or experiment file to take it from; default: the player's own"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    parser.add_argument("--sample", action="store_true", help="sample actions instead of taking the likeliest")
    parser.add_argument("--side", type=int, metavar="TEAM", help="the team it plays; default: the one it learned, or 0")


def add_override_arguments(parser: argparse.ArgumentParser) -> None:
    """They follow the player, and need `parse_intermixed_args`."""
    parser.add_argument(
        "overrides", nargs="*", default=[], metavar="KEY=VALUE", help="changes to the task, such as env.max_steps=50"
    )
    parser.add_argument("--config-dir", metavar="DIR", help="a folder whose env/NAME.yaml --env or env= may name")


def choose_task(
    env: str | None, config: Config | None, overrides: TaskOverrides = _UNCHANGED, config_dir: Path | None = None
) -> EnvSettings:
    """The task that `--env` or the overrides name, or else that of `config`, or else the default one."""
    if env is not None and overrides.env is not None:
        raise UserError(f"--env {env} and env={overrides.env} both choose the task; give one")
    env = env if overrides.env is None else overrides.env
    presets = [*group_options("env"), *_presets_in(config_dir)]
    if env is None and config is not None:
        task = config.env
    elif env is None or env in presets:
        # Hydra takes the overrides too, so that the values which a preset derives from others follow.
        search = [search_path(config_dir)] if config_dir else []
        lines = [line if removes_an_entry(line) else f"++{line}" for line in overrides.lines]
        choice = [] if env is None else [f"env={hydra_quoted(env)}"]
        task = load_config([*search, *choice, *lines]).env
        return overrides.applied_to(without_servers(task))
    elif not env or not Path(env).expanduser().exists():
        raise UserError(unknown_name("env", env, presets))
    elif (path := Path(env).expanduser()).suffix == ".yaml" and path.is_file():
        if not isinstance(task := load_config_file(path).env, TaskSettings):  # its env.id would name code to run
            raise UserError(f"'{path}' does not set up a UHMAP task; give --env a run that was trained with it")
    else:
        task = read_checkpoint(find_checkpoint(env, LAST)).config.env
    overrides.check_removals(task)
    return overrides.applied_to(without_servers(task))


def _presets_in(config_dir: Path | None) -> list[str]:
    if config_dir is None:
        return []
    if not config_dir.is_dir():
        raise UserError(f"--config-dir '{config_dir}' is not a folder; give the one that holds env/NAME.yaml")
    return [file.stem for file in (config_dir / "env").glob("*.yaml")]


def make_contest(
    player: Contestant,
    *,
    opponent: str | None = None,
    env: str | None = None,
    side: int | None = None,
    sample: bool = False,
    overrides: TaskOverrides = _UNCHANGED,
    config_dir: Path | None = None,
) -> Contest:
    """The task, side and opponent default to those that a run among the players was trained with.

    The opponent plays every other team. If none is named, the task's scoring may seat the player there.
    """
    saved = player.saved or (None if opponent is None else find_contestant(opponent, 0 if side else 1).saved)
    task = choose_task(env, saved.checkpoint.config if saved else None, overrides, config_dir)
    spec = describe_env(task)
    side = (player.saved.team if player.saved else 0) if side is None else side
    check_seats(task, spec, side, opponent)

    def field(team: int) -> Contestant:
        if team == side:
            chosen = player
        else:
            chosen = _usual_opponent(saved, spec, team) if opponent is None else find_contestant(opponent, team)
        return chosen if chosen.saved else Contestant(resolve_script(chosen.name, spec, team))

    contest = Contest(task, [field(team) for team in range(len(spec.teams))], side, sample)
    return scoring_of(task).without_opponent(contest) if opponent is None else contest


def _usual_opponent(saved: SavedActor | None, spec: EnvSpec, team: int) -> Contestant:
    if saved is None:
        return Contestant(STANDARD)
    if (script := saved.checkpoint.config.opponent.yardstick) is None:
        return first_pool_player(saved.checkpoint, 1 - saved.team)
    return Contestant(script if script in scripts_for(spec, team) else STANDARD)
