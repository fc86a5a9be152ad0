"""`hmp-pl eval`"""

import argparse
import json
from contextlib import closing
from typing import Any

import torch

from hmp_pl import streams
from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.datamodules.evaluation import play_episodes, wilson_interval
from hmp_pl.datamodules.match import NetworkPlayer, Plan, Player, ScriptPlayer
from hmp_pl.envs.uhmap.env import BattleEnv
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.league.lineups import FixedCasting, Lineup
from hmp_pl.runs.players import SavedActor, find_player, require_fit

MAX_EPISODES = 1_000_000
_MAX_ENVS = 256


def evaluate(
    player: str,
    *,
    opponent: str | None = None,
    env: str | None = None,
    episodes: int = 1000,
    seed: int = 0,
    sample: bool = False,
) -> dict[str, Any]:
    """Score `player` as team 0. The task and the opponent default to those it was trained on."""
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"--episodes {episodes} should be between 1 and {MAX_EPISODES:,}")
    if env is not None and env not in group_options("env"):
        raise UserError(unknown_name("env", env, group_options("env")))
    found = [find_player(name) for name in (player, opponent) if name is not None]
    config = next((one.checkpoint.config for one in found if isinstance(one, SavedActor)), None) or load_config()
    if opponent is None:
        found.append(opponent := config.opponent.name)
    task = config.env if env is None else load_config([f"env={env}"]).env

    with closing(BattleEnv(task.model_copy(update={"num_envs": min(episodes, _MAX_ENVS, task.max_envs)}))) as worlds:
        players: dict[int, Player] = {}
        for team, (one, spec) in enumerate(zip(found, worlds.spec.teams, strict=True)):
            if isinstance(one, SavedActor):
                require_fit(one.checkpoint, one.spec, spec, task.name)
            players[team] = ScriptPlayer(one) if isinstance(one, str) else NetworkPlayer(one.actor, greedy=not sample)
        casting = FixedCasting([Lineup.fixed(1, spec.num_types, team) for team, spec in enumerate(worlds.spec.teams)])
        outcomes = play_episodes(
            worlds, Plan(players, casting), seed=streams.derive_seed(seed, "test"), episodes=episodes
        )
    wins = float(outcomes.score[:, 0].sum())
    return {
        "player": player,
        "opponent": opponent,
        "env": task.name,
        "backend": task.backend,
        "sampled": sample,
        "seed": seed,
        "episodes": episodes,
        "win_rate": wins / episodes,
        "win_rate_interval": list(wilson_interval(wins, episodes)),
        "draw_rate": float((outcomes.ranking[:, 0] < 0).mean()),
        "mean_return": float(outcomes.returns[:, 0].mean()),
        "mean_length": float(outcomes.length.mean()),
    }


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl eval",
        description="Score a player on seeds that training never uses.",
        epilog="A PLAYER is a run folder (its best.ckpt), a checkpoint, a league member as RUN@ID, or a script's name.",
    )
    parser.add_argument("player", metavar="PLAYER")
    parser.add_argument("--episodes", type=int, default=1000, metavar="N", help="default: %(default)s")
    parser.add_argument("--opponent", metavar="PLAYER", help="default: the one it was trained against")
    parser.add_argument("--env", metavar="NAME", help="default: the task it was trained on")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: %(default)s")
    parser.add_argument("--sample", action="store_true", help="sample actions instead of taking the likeliest")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    options = vars(parser.parse_args(arguments))
    as_json = options.pop("json")
    torch.set_num_threads(1)  # more gain nothing at this size, and this way the result is the same on any machine size
    result = evaluate(**options)
    if as_json:
        print(json.dumps(result, indent=1))
        return
    low, high = result["win_rate_interval"]
    print(f"{result['player']} against {result['opponent']} on {result['env']} ({result['backend']} backend)")
    print(f"  episodes     {result['episodes']}")
    print(f"  win rate     {result['win_rate']:.3f}  (95% interval {low:.3f} to {high:.3f})")
    print(f"  mean return  {result['mean_return']:.3f}")
    print(f"  mean length  {result['mean_length']:.1f}")
