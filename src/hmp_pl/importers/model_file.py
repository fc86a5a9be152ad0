"""An HMP `model.pt` as a checkpoint of ours."""

import copy
import zipfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hmp_pl import streams
from hmp_pl.config import Config
from hmp_pl.datamodules.evaluation import play_episodes
from hmp_pl.datamodules.plans import NetworkPlayer, Plan, Player, ScriptPlayer
from hmp_pl.envs.catalogue import without_servers
from hmp_pl.envs.protocol import Env
from hmp_pl.envs.scripted import STANDARD, resolve_script
from hmp_pl.errors import UserError
from hmp_pl.importers.weights import Weights, frozen_slots, is_hete_net, load_actor_slot, load_policy
from hmp_pl.league.members import League, Member
from hmp_pl.modules.networks import build_policy
from hmp_pl.runs.checkpoint import league_key, load_tensors, policy_prefix, read_checkpoint, stamp
from hmp_pl.runs.contest import open_for_episodes

MAX_BYTES = 256 * 2**20  # HMP's HeteNet takes about 7 MiB
MEMBER_EPISODES = 64
_RUN_ID = "imported"
_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32, torch.int64, torch.bool)


@dataclass(frozen=True)
class ImportedModel:
    content: dict[str, Any]  # for `write_checkpoint`
    members: list[Member]
    notes: list[str]


def read_weights(path: Path) -> Weights:
    if not path.is_file():
        raise UserError(f"'{path}' is not a file; give HMP's model.pt")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"'{path}' is over the limit of {MAX_BYTES // 2**20} MiB for a model.pt")
    if not zipfile.is_zipfile(path):
        raise UserError(f"'{path}' is truncated, or was not saved by torch 1.6 or later; copy it again")
    try:
        content = load_tensors(path)
    except UserError:
        raise UserError(
            f"'{path}' is damaged, or holds more than tensors; Python objects are never loaded. Give HMP's model.pt"
        ) from None
    weights = content.get("policy") if isinstance(content, dict) else None
    if not isinstance(weights, dict) or not all(isinstance(name, str) and _is_plain(weights[name]) for name in weights):
        raise UserError(f"'{path}' is not an HMP model.pt, which keeps its tensors under 'policy'")
    return weights


def _is_plain(tensor: object) -> bool:
    return isinstance(tensor, Tensor) and tensor.layout == torch.strided and tensor.is_cpu and tensor.dtype in _DTYPES


def algo_of(weights: Weights) -> str:
    return "hete_league" if is_hete_net(weights) else "ppo_ma"


def was_imported(path: Path) -> bool:
    try:
        return read_checkpoint(path).run_id == _RUN_ID
    except UserError:
        return False


def convert_model(weights: Weights, config: Config) -> ImportedModel:
    """The result has no optimiser state, so it can start a run but not resume one."""
    if algo_of(weights) != config.algo.name:
        raise UserError(f"it holds the network of {algo_of(weights)}, and the experiment trains {config.algo.name}")
    with closing(open_for_episodes(without_servers(config.env), MEMBER_EPISODES)) as env:
        policy = build_policy(config, env.spec.teams[config.side])
        load_policy(policy, weights)
        actors = _league_actors(policy.actor, weights)
        members = [Member(slot, _win_rate(actor, env, config), env_steps=0) for slot, actor in actors.items()]

    league = League(config.league)
    league.members = sorted(members, key=lambda member: member.score)
    league.num_registrations = max(actors, default=0)
    saved_actors = {slot: actor.state_dict() for slot, actor in actors.items()}
    content = {
        "state_dict": policy.state_dict(prefix=policy_prefix(config.side)),
        "callbacks": {league_key(config.side): {**league.state_dict(), "actors": saved_actors}},
    }
    stamp(content, config, run_id=_RUN_ID, update=0, env_steps=0)
    notes = ["The optimiser's state is not imported: the checkpoint starts new runs, and cannot be resumed."]
    if slots := frozen_slots(weights):
        notes.append(_league_note(league.members, len(slots), config))
    return ImportedModel(content, league.members, notes)


def _league_actors(frontier: nn.Module, weights: Weights) -> dict[int, nn.Module]:
    """By slot, less the slots that were never filled and those that repeat another."""
    actors: dict[int, nn.Module] = {}
    for slot in frozen_slots(weights):
        actor = copy.deepcopy(frontier)
        load_actor_slot(actor, weights, slot)
        state = actor.state_dict()
        is_repeat = any(all(map(torch.equal, state.values(), other.state_dict().values())) for other in actors.values())
        if state["trunk.normaliser.count"] > 0 and not is_repeat:
            actors[slot] = actor
    return actors


def _win_rate(actor: nn.Module, env: Env, config: Config) -> float:
    """HMP keeps its members' win rates in a pickle, which we will not open, so they are measured again."""
    script = config.opponent.yardstick or STANDARD
    players: list[Player] = [
        NetworkPlayer(actor, greedy=True)
        if team == config.side
        else ScriptPlayer(resolve_script(script, env.spec, team))
        for team in range(len(env.spec.teams))
    ]
    plan = Plan.of(players, env.spec)
    outcomes = play_episodes(env, plan, seed=streams.derive_seed(config.seed, "evaluation"), episodes=MEMBER_EPISODES)
    return float(outcomes.score[:, config.side].mean())


def _league_note(members: list[Member], num_slots: int, config: Config) -> str:
    if not members:
        return f"The {num_slots} league slots were never filled, so the league is empty."
    scores = ", ".join(f"@{member.id} {member.score:.2f}" for member in members)
    return (
        f"Distinct league members: {len(members)}, from {num_slots} slots. HMP's win rates for them are in a "
        f"pickle, which is never opened. These were measured instead, over {MEMBER_EPISODES} episodes against "
        f"{config.opponent.name} on the native simulator: {scores}. A fine-tuning run builds a new league."
    )
