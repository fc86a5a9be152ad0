"""Finds the player that a user names: a script, a run, or a member of a run's league."""

from dataclasses import dataclass, replace

from torch import nn

from hmp_pl.envs.catalogue import curriculum_of, describe_env
from hmp_pl.envs.protocol import EnvSpec, TeamSpec
from hmp_pl.envs.scripted import script_names
from hmp_pl.errors import UserError
from hmp_pl.league.members import League
from hmp_pl.modules.learner import Learner, learner_for
from hmp_pl.modules.networks.relative.rosters import can_refit, has_same_teams, refitted
from hmp_pl.runs.checkpoint import BEST, POOL_KEY, Checkpoint, find_checkpoint, league_key, read_checkpoint, restoring
from hmp_pl.runs.names import split_player
from hmp_pl.runs.store import ActorSpec, rebuilt
from hmp_pl.schema.plugins import load_plugins
from hmp_pl.tensors.records import memory_size


@dataclass(frozen=True)
class SavedActor:
    actor: nn.Module
    checkpoint: Checkpoint
    spec: TeamSpec
    team: int  # the one that it learned to play
    from_pool: bool = False  # another run's actor, which the checkpoint keeps as an opponent


@dataclass(frozen=True)
class Contestant:
    name: str  # as the user gave it
    saved: SavedActor | None = None  # None for a script


def trained_spec(checkpoint: Checkpoint, team: int | None = None) -> TeamSpec:
    spec = describe_env(checkpoint.config.env)
    with restoring(checkpoint.path):
        return spec.teams[checkpoint.learner_for(team)]


def require_fit(checkpoint: Checkpoint, trained: TeamSpec, wanted: TeamSpec, task: str) -> None:
    def describe(spec: TeamSpec) -> str:
        sizes = f"{spec.num_slots} slots, {sum(spec.head_sizes)} actions"
        if spec.ranges:
            bounds = ", ".join(dict.fromkeys("{:g} to {:g}".format(*one.bounds) for one in spec.heads if one.bounds))
            sizes = f"{spec.num_slots} slots, {sum(spec.ranges.discrete_sizes)} discrete actions, "
            sizes += f"{len(spec.ranges.heads)} continuous ones from {bounds:.60}"
        if spec.grid_shape:
            sizes += ", a grid of {1} x {2}".format(*spec.grid_shape)
        return f"{spec.num_agents} agents of {spec.num_types} types, {sizes}"

    if not trained.fits(wanted):
        needs = (
            describe(wanted)
            if describe(wanted) != describe(trained)
            else "the same sizes but other rosters or obstacles"
        )
        if (
            trained.geometry
            and wanted.geometry
            and max(trained.geometry.slot_groups) < max(wanted.geometry.slot_groups) > 3
        ):
            needs += "; env.observation.obstacles=0 and env.observation.neutrals=0 take their slots away"
        raise UserError(
            f"'{checkpoint.path}' was trained on {checkpoint.config.env.name} ({describe(trained)}) "
            f"and cannot play this team of {task} ({needs})"
        )


def _carries_over(saved: SavedActor, wanted: TeamSpec) -> bool:
    """Any relative actor plays among more or fewer obstacles, but only one that met many rosters plays another."""
    config = saved.checkpoint.config
    curriculum, learner = curriculum_of(config.env), config.learner(saved.team)
    is_shared = learner.model.name == "relative" and learner.algo.sharing == "team"
    learned_any_roster = bool(curriculum and curriculum.team_size and not saved.from_pool)
    return is_shared and can_refit(saved.spec, wanted) and (learned_any_roster or has_same_teams(saved.spec, wanted))


def actor_for(saved: SavedActor, wanted: TeamSpec, spec: EnvSpec, task: str) -> nn.Module:
    """Refuses one that cannot play the team.

    The numbers of agents may differ in a world that never ends, and for a policy that was trained on many rosters.
    """
    trained, config = saved.spec, saved.checkpoint.config
    if not trained.fits(wanted) and _carries_over(saved, wanted):
        weights = refitted(saved.actor.state_dict(), trained, wanted, has_clock=bool(memory_size(saved.actor)))
        return ActorSpec.of(config.learner(saved.team)).frozen_actor(wanted, weights)
    if spec.endless and trained.cell_feature is not None:
        trained = replace(trained, agent_types=wanted.agent_types, num_rows=wanted.num_rows)
    require_fit(saved.checkpoint, trained, wanted, task)
    if trained == saved.spec:
        return saved.actor
    try:
        return ActorSpec.of(config.learner(saved.team)).frozen_actor(wanted, saved.actor.state_dict())
    except RuntimeError:
        raise UserError(
            f"the network in '{saved.checkpoint.path}' fits only populations of {saved.spec.num_agents} among "
            f"{saved.spec.num_rows} agents, and here they are of {wanted.num_agents} among {wanted.num_rows}; "
            "one trained with model=general model.identity=false fits any"
        ) from None


def populations_of(player: Contestant) -> list[Contestant]:
    """All the networks that a run learned together. A script or a league member is only itself."""
    if player.saved is None or split_player(player.name)[1] is not None:
        return [player]
    checkpoint = player.saved.checkpoint
    teams = sorted(checkpoint.config.learning_teams(len(describe_env(checkpoint.config.env).teams)))
    return [Contestant(player.name, load_actor(checkpoint, team=team)) for team in teams]


def saved_league(checkpoint: Checkpoint, team: int | None = None) -> League:
    with restoring(checkpoint.path):
        league = League(checkpoint.config.learner(checkpoint.learner_for(team)).league)
        league.load_state_dict(checkpoint.league(team))
    return league


def load_learner(checkpoint: Checkpoint, spec: TeamSpec, team: int | None = None) -> Learner:
    with restoring(checkpoint.path):
        learner = learner_for(checkpoint.config, spec, checkpoint.learner_for(team))
        learner.load_state_dict(checkpoint.learner_weights(team))
    return learner.requires_grad_(False)


def load_actor(checkpoint: Checkpoint, member: int | None = None, team: int | None = None) -> SavedActor:
    """The actor that plays `team`, by default the main learner's."""
    spec = trained_spec(checkpoint, team)
    actor = load_learner(checkpoint, spec, team).scored_actor
    if member is not None:
        ids = [entry.id for entry in saved_league(checkpoint, team).members]
        if member not in ids:
            choices = f"its members are {', '.join(map(str, ids))}" if ids else "its league is empty"
            raise UserError(f"'{checkpoint.path}' has no league member {member}; {choices}")
        with restoring(checkpoint.path):
            actor = rebuilt(checkpoint.stored_actor(league_key(checkpoint.learner_for(team)), member) or {}, spec).actor
    return SavedActor(actor, checkpoint, spec, checkpoint.learner_for(team))


def first_pool_player(checkpoint: Checkpoint, team: int) -> Contestant:
    """From the run's own copy, since the folder that it came from may be gone."""
    spec = describe_env(checkpoint.config.env).teams[team]
    with restoring(checkpoint.path):
        entry = checkpoint.pool["entries"][0]
        if (saved := checkpoint.stored_actor(POOL_KEY, entry["id"])) is None:
            return Contestant(entry["name"])
        actor = rebuilt(saved, spec).actor
        return Contestant(entry["name"], SavedActor(actor, checkpoint, spec, team, from_pool=True))


def find_contestant(name: str, team: int | None = None) -> Contestant:
    """`RUN` is that run's best checkpoint, and `RUN@3` its league member 3. A script's name wins over a folder's.

    A run with several learners fields the one that learned to play `team`.
    """
    load_plugins()
    if name in script_names():
        return Contestant(name)
    run, member = split_player(name)
    checkpoint = read_checkpoint(find_checkpoint(run, BEST))
    return Contestant(name, load_actor(checkpoint, member, team))
