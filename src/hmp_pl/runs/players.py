"""Finds the player that a user names: a script, a run, or a member of a run's league."""

from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.envs.uhmap.env import BattleEnv
from hmp_pl.envs.uhmap.scripts import SCRIPTS
from hmp_pl.errors import UserError
from hmp_pl.league.members import League
from hmp_pl.modules.networks import build_policy
from hmp_pl.runs.checkpoint import BEST, Checkpoint, find_checkpoint, read_checkpoint, restoring


@dataclass(frozen=True)
class SavedActor:
    actor: nn.Module
    checkpoint: Checkpoint
    spec: TeamSpec


@dataclass(frozen=True)
class Contestant:
    name: str  # as the user gave it
    saved: SavedActor | None = None  # None for a script


def trained_spec(checkpoint: Checkpoint) -> TeamSpec:
    env = BattleEnv(checkpoint.config.env.model_copy(update={"num_envs": 1}))
    env.close()
    return env.spec.teams[0]


def require_fit(checkpoint: Checkpoint, trained: TeamSpec, wanted: TeamSpec, task: str) -> None:
    """A policy can play any team whose spec differs from its own only in names."""

    def without_names(spec: TeamSpec) -> TeamSpec:
        heads = tuple(replace(head, names=("",) * head.size) for head in spec.heads)
        return replace(spec, heads=heads, type_names=("",) * spec.num_types)

    def describe(spec: TeamSpec) -> str:
        sizes = f"{spec.num_slots} slots, {sum(spec.head_sizes)} actions"
        return f"{spec.num_agents} agents of {spec.num_types} types, {sizes}"

    if without_names(trained) != without_names(wanted):
        needs = describe(wanted) if describe(wanted) != describe(trained) else "the same sizes but other rosters"
        raise UserError(
            f"'{checkpoint.path}' was trained on {checkpoint.config.env.name} ({describe(trained)}) "
            f"and cannot play this team of {task} ({needs})"
        )


def saved_league(checkpoint: Checkpoint) -> League:
    league = League(checkpoint.config.league)
    with restoring(checkpoint.path):
        league.load_state_dict(checkpoint.league)
    return league


def load_actor(checkpoint: Checkpoint, member: int | None = None) -> SavedActor:
    spec = trained_spec(checkpoint)
    policy = build_policy(checkpoint.config, spec)
    with restoring(checkpoint.path):
        policy.load_state_dict(checkpoint.policy_weights)
        if member is not None:
            ids = [entry.id for entry in saved_league(checkpoint).members]
            if member not in ids:
                choices = f"its members are {', '.join(map(str, ids))}" if ids else "its league is empty"
                raise UserError(f"'{checkpoint.path}' has no league member {member}; {choices}")
            policy.actor.load_state_dict(checkpoint.league["actors"][member])
    return SavedActor(policy.actor.requires_grad_(False), checkpoint, spec)


def find_contestant(name: str) -> Contestant:
    """`RUN` is that run's best checkpoint, and `RUN@3` its league member 3. A script's name wins over a folder's."""
    if name in SCRIPTS:
        return Contestant(name)
    run, _, member = name.rpartition("@")
    if not (run and member.isdecimal()) or Path(name).expanduser().exists():
        run, member = name, ""
    if not run or not Path(run).expanduser().exists():
        raise UserError(f"'{run}' is neither a run folder, a checkpoint nor a script ({', '.join(SCRIPTS)})")
    checkpoint = read_checkpoint(find_checkpoint(run, BEST))
    return Contestant(name, load_actor(checkpoint, int(member) if member else None))
