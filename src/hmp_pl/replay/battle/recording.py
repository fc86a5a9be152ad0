"""Plays one episode and writes down everything that the viewer shows."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.datamodules.rollout.worlds import RANKING, REASON, HostWorlds
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.envs.uhmap.task.sight import observed_objects, uids_by_row
from hmp_pl.envs.uhmap.timing import TICK_SECONDS, ticks_per_step
from hmp_pl.envs.uhmap.units.classes import Family
from hmp_pl.envs.uhmap.units.commands import parse_command
from hmp_pl.envs.uhmap.world import Engine
from hmp_pl.replay.battle.endings import describe_result
from hmp_pl.replay.battle.format import MAX_STEPS, Replay, Team, Unit, Verdict
from hmp_pl.replay.battle.healing import find_healing
from hmp_pl.replay.battle.legend import describe_order, describe_play
from hmp_pl.replay.battle.lives import Lives, choose_gauge
from hmp_pl.replay.battle.obstacles import describe_obstacles
from hmp_pl.replay.battle.policy_trace import PolicyTrace
from hmp_pl.replay.battle.shapes import describe_kind
from hmp_pl.replay.battle.stage import describe_arena, describe_objects
from hmp_pl.replay.battle.tape import Tape
from hmp_pl.replay.common.viewer import Take, ValueFunction


@dataclass(frozen=True)
class _Episode:
    tape: Tape
    minds: list[PolicyTrace]  # for each team
    rewards: list[list[float]]  # [frame][team], the mean over its agents
    result: Verdict | None


def record(task: TaskSettings, take: Take) -> Replay:
    """In a native world of its own. A team without a name is named after the lowest policy id in it."""
    plan, labels, team_names = take.plan, take.labels, take.names
    if team_names and len(set(team_names)) < len(team_names):
        team_names = [f"{name} (team {team})" for team, name in enumerate(team_names)]
    with closing(TaskEnv(task.model_copy(update={"num_envs": 1, "backend": "native"}))) as env:
        played = _play(env, Match(HostWorlds(env)).start(take.seed, plan, take.episode), plan, take.values)
    tape, frames, roster = played.tape, played.tape.frames(), env.roster
    kinds = task.unit_names
    unit_names = [f"{kind} {uid}" for uid, kind in enumerate(kinds)]
    kind_names = list(dict.fromkeys(kinds))
    objects, object_kinds = describe_objects(tape.engine.scenery, frames, first_kind=len(kind_names))
    obstacles, obstacle_kinds = describe_obstacles(task.obstacles, frames.prisms)
    places = {number: place for place, number in enumerate(obstacles)}
    gauge, gauges = choose_gauge(frames, roster, objects)
    returns = np.cumsum(played.rewards, axis=0).round(4)
    teams = [
        Team(
            name=team_names[team] if team_names else labels[team][min(played.minds[team].policy_id)],
            returns=returns[:, team].tolist(),
            gauge=gauges[:, team].tolist(),
            heads=[
                [describe_order(parse_command(action, roster.uids), unit_names) for action in head.names]
                for head in spec.heads
            ],
        )
        for team, spec in enumerate(env.spec.teams)
    ]
    if roster.num_agents < len(roster):
        teams.append(Team(name="neutral", returns=[0] * len(returns), gauge=[0] * len(returns), is_neutral=True))

    def control(uid: int) -> dict[str, Any]:
        team, agent = int(roster.team[uid]), int(roster.index_in_team[uid])
        if team >= roster.num_teams:
            temper = "hostile to every team" if team == roster.num_teams else "peaceful"
            return {"team": roster.num_teams, "controller": f"none; {temper}"}
        mind = played.minds[team]
        return {"team": team, "controller": labels[team][mind.policy_id[agent]], **mind.fields_of(agent, places)}

    lives = Lives(frames, tape.commands(), roster, unit_names)
    units = [
        Unit(
            name=unit_names[uid],
            kind=kind_names.index(kinds[uid]),
            death=tape.slow_motion.deaths.get(uid),
            jumps=tape.slow_motion.jumps.get(uid, []),
            **lives.fields_of(uid),
            **control(uid),
        )
        for uid in range(len(roster))
    ]
    traits, sight = tape.engine.traits, task.observation.range
    unit_kinds = [
        describe_kind(name, task.units[name], traits[kinds.index(name)], None if name in task.neutrals else sight)
        for name in kind_names
    ]
    return Replay(
        title=take.title,
        caption=describe_play(task.name, plan),
        num_steps=len(frames.alive) - 1,
        step_seconds=ticks_per_step(task.step_seconds) * TICK_SECONDS,
        arena=describe_arena(task.arena, tape.engine.scenery, frames),
        view="side" if (traits["family"] == Family.BALL).all() else "top",  # balls only fall
        gauge=gauge,
        teams=teams,
        kinds=unit_kinds + object_kinds,
        orders=list(lives.orders),
        statuses=list(lives.statuses),
        objects=objects,
        obstacle_kinds=obstacle_kinds,
        obstacles=list(obstacles.values()),
        units=units,
        effects=[*find_healing(frames, roster, task.assumptions), *tape.slow_motion.effects()],
        result=played.result,
    )


def _play(env: TaskEnv, match: Match, plan: Plan, values: Mapping[int, ValueFunction]) -> _Episode:
    tape, roster = Tape(env), env.roster
    env.engine = cast(Engine, tape)
    first_obstacle = len(roster) + observed_objects(env.settings)
    minds = [
        PolicyTrace(match, plan, team, uids_by_row(roster, team), first_obstacle, values.get(team))
        for team in range(roster.num_teams)
    ]
    rewards = [[0.0] * roster.num_teams]
    for _ in range(MAX_STEPS):
        decisions = match.decide()
        for mind, decision in zip(minds, decisions, strict=True):
            mind.note(decision)
        outcome = match.step(decisions)
        rewards.append([float(feedback.reward[0].double().mean()) for feedback in outcome.teams])
        if tape.remains:
            winners = np.flatnonzero(outcome.results[0, :, RANKING] == 0).tolist()
            reason = match.worlds.end_word(int(outcome.results[0, 0, REASON]))
            result = describe_result(reason, winners, env.settings.result, tape.remains)
            return _Episode(tape, minds, rewards, result)
    return _Episode(tape, minds, rewards, None)
