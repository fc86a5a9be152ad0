"""An HMP `model.pt` as a checkpoint of ours."""

import copy
import zipfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hmp_pl import streams
from hmp_pl.config import Config
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, Player, ScriptPlayer
from hmp_pl.envs.catalogue import describe_env, without_servers
from hmp_pl.envs.protocol import Env
from hmp_pl.envs.scripted import STANDARD, resolve_script
from hmp_pl.errors import UserError
from hmp_pl.evaluation.contest import open_for_episodes
from hmp_pl.evaluation.episodes import play_episodes
from hmp_pl.importers.weights import Weights, frozen_slots, is_hete_net, load_actor_slot, load_policy
from hmp_pl.league.members import League, Member
from hmp_pl.modules.learner import learner_for
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.runs.checkpoint import STORE_KEY, league_key, learner_prefix, load_tensors, read_checkpoint, stamp
from hmp_pl.runs.store import ActorSpec, ActorStore, StoredActor
from hmp_pl.system.files import check_input

MAX_BYTES = 256 * 2**20  # HMP's HeteNet takes about 7 MiB
MEMBER_EPISODES = 64
_RUN_ID = "imported"
_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32, torch.int64, torch.bool)


@dataclass(frozen=True)
class ImportedTeam:
    policy: Policy
    members: list[Member] = field(default_factory=list)  # worst first
    actors: dict[int, nn.Module] = field(default_factory=dict)  # by member
    notes: list[str] = field(default_factory=list)


def read_weights(path: Path) -> Weights:
    check_input(path, MAX_BYTES, "give HMP's model.pt")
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


def convert_network(weights: Weights, config: Config, team: int) -> ImportedTeam:
    if algo_of(weights) != (algo := config.learner(team).algo.name):
        raise UserError(f"it holds the network of {algo_of(weights)}, and the experiment trains {algo} as team {team}")
    with closing(open_for_episodes(without_servers(config.env), MEMBER_EPISODES)) as env:
        policy = learner_for(config, env.spec.teams[team], team).policy
        load_policy(policy, weights)
        actors = _league_actors(policy.actor, weights)
        script = resolve_script(config.opponent.yardstick or STANDARD, env.spec, 1 - team)
        scores = {slot: _win_rate(actor, team, script, env, config.seed) for slot, actor in actors.items()}
    members = [Member(slot, scores[slot], env_steps=0) for slot in sorted(scores, key=scores.__getitem__)]
    slots = frozen_slots(weights)
    return ImportedTeam(policy, members, actors, [_league_note(members, len(slots), team, script)] if slots else [])


def checkpoint_content(imported: dict[int, ImportedTeam], config: Config, notes: list[str]) -> dict[str, Any]:
    """For `write_checkpoint`. It has no optimiser state, so it can start a run but not resume one."""
    content: dict[str, Any] = {"state_dict": {}, "callbacks": {}}
    specs, store = describe_env(without_servers(config.env)).teams, ActorStore()
    for team in config.learning_teams(len(specs)):
        # Left out, a learner would start from the weights of the other.
        part = imported.get(team) or ImportedTeam(
            learner_for(config, specs[team], team).policy,
            notes=[f"The network of team {team} in the checkpoint is untrained."],
        )
        league = League(config.learner(team).league)
        league.members, league.num_registrations = part.members, max(part.actors, default=0)
        for slot, actor in part.actors.items():
            store.hold(league_key(team), slot, store.add(StoredActor(actor, ActorSpec.of(config.learner(team)), team)))
        content["state_dict"] |= part.policy.state_dict(prefix=f"{learner_prefix(team)}policy.")
        content["callbacks"][league_key(team)] = league.state_dict()
        notes += part.notes
    content["callbacks"][STORE_KEY] = store.state_dict()
    stamp(content, config, run_id=_RUN_ID, update=0, env_steps=0)
    notes.append("The optimiser's state is not imported: the checkpoint starts new runs, and cannot be resumed.")
    return content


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


def _win_rate(actor: nn.Module, team: int, script: str, env: Env, seed: int) -> float:
    """HMP keeps its members' win rates in a pickle, which we will not open, so they are measured again."""
    players: list[Player] = [ScriptPlayer(script)]
    players.insert(team, NetworkPlayer(actor, greedy=True))
    plan = Plan.of(players)
    outcomes = play_episodes(
        Match.on(env), plan, seed=streams.derive_seed(seed, "evaluation"), episodes=MEMBER_EPISODES
    )
    return float(outcomes.score[:, team].mean())


def _league_note(members: list[Member], num_slots: int, team: int, script: str) -> str:
    if not members:
        return f"The {num_slots} league slots of team {team} were never filled, so its league is empty."
    scores = ", ".join(f"@{member.id} {member.score:.2f}" for member in members)
    return (
        f"Distinct league members of team {team}: {len(members)}, from {num_slots} slots. HMP's win rates for them "
        f"are in a pickle, which is never opened. These were measured instead, over {MEMBER_EPISODES} episodes "
        f"against {script} on the native simulator: {scores}. A fine-tuning run builds a new league."
    )
