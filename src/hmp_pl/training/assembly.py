"""Puts a job together from a config: its learners, their opponents and their first weights."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from hmp_pl.callbacks.base import Job, say
from hmp_pl.config import Config, RayRolloutSettings
from hmp_pl.config.algo import describe_algorithm
from hmp_pl.config.models import CustomModelSettings
from hmp_pl.config.opponents import LearnerSettings, LearningOpponent
from hmp_pl.datamodules.datamodule import RolloutDataModule
from hmp_pl.datamodules.places import Place
from hmp_pl.datamodules.remote.playing import WorkerSource
from hmp_pl.datamodules.remote.worker_pool import WorkerPool
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, Player, ScriptPlayer
from hmp_pl.datamodules.rollout.sources import LocalSource, Source
from hmp_pl.envs.protocol import Env, EnvSpec
from hmp_pl.envs.scripted import STANDARD, resolve_script
from hmp_pl.errors import UserError
from hmp_pl.league.lineups import FRONTIER, Casting
from hmp_pl.league.matchmaking import require_matchmaker
from hmp_pl.league.settings import MAIN, PoolSettings
from hmp_pl.modules.learner import Learner, learner_for, rival_for
from hmp_pl.modules.module import LeagueModule
from hmp_pl.runs.checkpoint import Checkpoint, restoring
from hmp_pl.runs.folder import RunFolder
from hmp_pl.runs.players import require_fit, trained_spec
from hmp_pl.tensors.records import Learns

# Model keys that say how a network learns, and that the same weights can go on with other values of.
_TRAINING_ONLY = ("compiled", "warmup_updates", "sequence_steps", "threat_weight", "threat_steps", "last_split_share")
_HOW_PLAYED = ("num_envs", "workers", "step_timeout", "unreal.")  # keys of `env` that leave the game as it is
_MOST_NAMED = 8


def check_teams(config: Config, spec: EnvSpec) -> None:
    """Refuse an opponent that does not suit the environment's teams."""
    opponent, task, num_teams = config.opponent, config.env.name, len(spec.teams)
    if spec.untrainable:
        watch = f"hmp-pl replay {resolve_script(STANDARD, spec, 0)} --env {task} -o replay.html"
        raise UserError(f"{task} cannot be trained on, because {spec.untrainable}; to watch it, run `{watch}`")
    if config.side >= num_teams:
        raise UserError(f"side={config.side} is not a team of {task}, which has {num_teams}, counted from 0")
    if isinstance(opponent, LearningOpponent):
        if num_teams == 1 and not spec.endless:  # an endless world chooses this opponent, whatever its teams
            raise UserError(f"opponent=learner needs a second team, and {task} has one; leave opponent out")
        for team in map(int, opponent.teams):
            if team == config.side or team >= num_teams:
                raise UserError(f"opponent.teams.{team} is not one of the other teams of {task}")
    if isinstance(opponent, PoolSettings):
        if spec.endless:
            raise UserError(f"opponent={opponent.name} needs wins, and {task} never ends; use opponent=learner")
        if num_teams != 2:
            raise UserError(f"opponent={opponent.name} needs two teams, and {task} has {num_teams}")
        if opponent.capacity and not spec.teams[0].fits(spec.teams[1]):
            raise UserError(f"the teams of {task} differ, so a policy cannot play itself; use opponent=learner")
        is_central = isinstance(config.rollout, RayRolloutSettings) and config.rollout.mode == "central"
        if any(one.reward for one in opponent.learners.values()) and (is_central or spec.external_worlds):
            raise UserError("a further learner's own reward needs env.backend=native, and with Ray rollout.mode=worker")
        for name in (opponent.matchmaking, *(one.matchmaking for one in opponent.learners.values())):
            require_matchmaker(name)


def draws_sides(config: Config, spec: EnvSpec) -> bool:
    """Sides are drawn for each episode if the config asks for that and the teams are alike."""
    return (
        isinstance(config.opponent, PoolSettings) and config.opponent.swap_sides and spec.teams[0].fits(spec.teams[1])
    )


def recorded_teams(config: Config, spec: EnvSpec) -> list[int]:
    """Those that somebody learns from."""
    if isinstance(config.opponent, PoolSettings) and config.tables.opposite.stop > config.tables.opposite.start:
        return [config.side, 1 - config.side]
    return config.learning_teams(len(spec.teams))


def _places(
    config: Config, learners: Sequence[Learner], rivals: Mapping[str, Learner], num_envs: int
) -> dict[Learns, Place]:
    if not isinstance(config.opponent, PoolSettings):
        return {learner: Place(learner.team, slice(0, num_envs)) for learner in learners}
    tables, paid = config.tables, itertools.count()
    opposite = tables.opposite if tables.opposite.stop > tables.opposite.start else None
    places: dict[Learns, Place] = {learners[0]: Place(config.side, tables.own[MAIN], other_side=opposite)}
    for number, (name, learner) in enumerate(rivals.items(), start=1):
        reward = next(paid) if config.rivals[name].reward else None
        places[learner] = Place(config.side, tables.own[name], -number, reward=reward)
    return places


def build_job(config: Config, folder: RunFolder, env: Env, workers: WorkerPool | None = None, rank: int = 0) -> Job:
    """`env` has this rank's worlds, which `workers` may hold. A pool is left for its callback to field."""
    match = Match.on(env, draws_sides=draws_sides(config, env.spec))
    spec = match.worlds.spec
    rivals = {name: rival_for(config, name, spec.teams[config.side]) for name in config.rivals}
    learners = [learner_for(config, spec.teams[team], team) for team in config.learning_teams(len(spec.teams))]
    yardstick: list[Player] = []
    for team in range(len(spec.teams)):
        # Nobody is evaluated against the team of a lone learner.
        is_played = team != config.side or len(learners) > 1
        name = config.opponent.yardstick if is_played else None
        yardstick.append(ScriptPlayer(resolve_script(name or STANDARD, spec, team)))
    places = _places(config, learners, rivals, env.num_envs)
    plan = replace(Plan.of(yardstick), other_rewards=tuple(filter(None, map(config.reward_of_rival, rivals))))
    for learner in learners:
        own = {one: place for one, place in places.items() if place.team == learner.team}
        policies = np.full(env.num_envs, FRONTIER)
        for place in own.values():
            policies[place.worlds] = place.policy
        players = {place.policy: NetworkPlayer(one.actor, greedy=False) for one, place in own.items()}
        plan = plan.with_team(learner.team, players=players, casting=Casting.spread(policies))
    source: Source = LocalSource(match, recorded_teams(config, spec), config.rollout.steps, rank * env.num_envs)
    if workers and isinstance(config.rollout, RayRolloutSettings) and config.rollout.mode == "worker":
        source = WorkerSource(workers, [learner.actor for learner in places])
    data = RolloutDataModule(config, match, source, plan, places, rank)
    for learner in learners:
        learner.progress = data.progress
    for learner in (*learners, *rivals.values()):
        learner.before_training()
    return Job(config, LeagueModule(learners, rivals), data, folder, Plan.of(yardstick))


def describe_teams(job: Job) -> list[str]:
    """Who is in each team, and who plays it in training."""
    lines, opponent = [], job.config.opponent
    for team, spec in enumerate(job.data.env.spec.teams):
        names = spec.agent_names or [f"{spec.agent_types.count(i)} {name}" for i, name in enumerate(spec.type_names)]
        members = ", ".join([*names[:_MOST_NAMED], *([f"{len(names)} in all"] if len(names) > _MOST_NAMED else [])])
        if any(learner.team == team for learner in job.learners):
            who = f"learns with {describe_algorithm(job.config.learner(team).algo)}"
        elif isinstance(opponent, PoolSettings):
            who = f"is played by {' and '.join([*opponent.players, *(['past selves'] if opponent.capacity else [])])}"
            who += f", beside the learners {', '.join(opponent.learners)}" if opponent.learners else ""
        else:
            who = f"is played by the script {resolve_script(opponent.yardstick, job.data.env.spec, team)}"
        lines.append(f"Team {team} ({members}) {who}.")
    return lines


def _note_change_of_task(config: Config, source: Checkpoint) -> None:
    """`init_from` takes only weights, which is easily mistaken for training on with the same task."""
    old, new = source.config.env, config.env
    was, now = old.by_key(), new.by_key()
    changed = [key for key in {**was, **now} if was.get(key) != now.get(key) and not key.startswith(_HOW_PLAYED)]
    if old.name != new.name:
        say(f"init_from: '{source.path}' was trained on {old.name}, and this run trains on {new.name}; env= chooses.")
    elif changed:
        listed = ", ".join(f"env.{key}={was.get(key)} (now {now.get(key)})" for key in changed[:_MOST_NAMED])
        say(f"init_from: '{source.path}' was trained on {old.name} with {listed}.")


def _describe_network(settings: LearnerSettings) -> str:
    """As the overrides that build it."""
    model = settings.model
    choice = f"custom model.name={model.name}" if isinstance(model, CustomModelSettings) else model.name
    sizes = sorted((key, value) for key, value in model.by_key().items() if key not in ("name", *_TRAINING_ONLY))
    options = [f"model.{key}={value}" for key, value in sizes]
    return " ".join([f"model={choice}", *options, *settings.algo.network_overrides])


def _require_same_network(source: Checkpoint, ours: LearnerSettings, team: int) -> None:
    theirs = source.config.learner(source.learner_for(team))
    if (needed := _describe_network(theirs)) != _describe_network(ours):
        raise UserError(
            f"init_from '{source.path}' holds another network; it needs {needed}, "
            f"and this run has {_describe_network(ours)}"
        )
    if theirs.algo.squashes != ours.algo.squashes:
        raise UserError(
            f"init_from '{source.path}' is of algo={theirs.algo.name}, and would act differently under "
            f"algo={ours.algo.name}, since only one of them takes the tanh of the network's outputs"
        )


def copy_weights(job: Job, source: Checkpoint) -> None:
    """Each learner starts from the policy that would play its team. Only the main one must find one that fits."""
    for learner in job.learners:
        try:
            require_fit(source, trained_spec(source, learner.team), learner.spec, job.config.env.name)
            _require_same_network(source, job.config.learner(learner.team), learner.team)
        except UserError as error:
            if learner is job.main:
                raise
            say(f"Team {learner.team} starts afresh, because {error}")
            continue
        unsettled = [buffer.clone() for buffer in learner.policy.buffers()]
        with restoring(source.path):
            learner.start_from(source.learner_weights(learner.team))
        if not all(map(torch.equal, unsettled, learner.policy.buffers())):
            learner.warmup_updates = 0  # the weights brought their statistics with them
    _note_change_of_task(job.config, source)
