"""Flags that the tools share."""

import argparse

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.runs.contest import Contest
from hmp_pl.runs.players import Contestant, find_contestant

PLAYER_HELP = "A PLAYER is a run folder (its best.ckpt), a checkpoint, a league member as RUN@ID, or a script's name."


def add_opponent_and_task_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--opponent", metavar="PLAYER", help="default: the one it was trained against")
    parser.add_argument("--env", metavar="NAME", help="default: the task it was trained on")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")
    parser.add_argument("--sample", action="store_true", help="sample actions instead of taking the likeliest")


def add_contest_flags(parser: argparse.ArgumentParser) -> None:
    add_opponent_and_task_flags(parser)
    parser.add_argument("--side", type=int, choices=(0, 1), default=0, help="the team it plays; default: 0")


def make_contest(
    player: Contestant, *, opponent: str | None = None, env: str | None = None, side: int = 0, sample: bool = False
) -> Contest:
    """The task and the opponent default to those that a run among the players was trained on.

    The backend is always native: a checkpoint must not decide which program we launch or which host we call.
    """
    if env is not None and env not in group_options("env"):
        raise UserError(unknown_name("env", env, group_options("env")))
    if side not in (0, 1):
        raise UserError(f"side {side} should be 0 or 1")
    other = None if opponent is None else find_contestant(opponent)
    saved = player.saved or (other.saved if other else None)
    config = saved.checkpoint.config if saved else load_config()
    teams = [player, other or Contestant(config.opponent.name)]
    task = config.env if env is None else load_config([f"env={env}"]).env
    return Contest(task.model_copy(update={"backend": "native"}), teams[::-1] if side else teams, side, sample)
