"""Plays one battle and writes down everything that the viewer shows."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import cast

import numpy as np

from hmp_pl.datamodules.match import Match
from hmp_pl.datamodules.plans import Plan
from hmp_pl.envs.uhmap.commands import Verb, parse_command
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.settings import TaskSettings
from hmp_pl.envs.uhmap.timing import TICK_SECONDS, ticks_per_step
from hmp_pl.envs.uhmap.world import Engine
from hmp_pl.errors import EnvFailure
from hmp_pl.replay.format import MAX_STEPS, NO_TARGET, Replay, Result, Team, Unit
from hmp_pl.replay.healing import find_healing
from hmp_pl.replay.legend import ARENA, describe_ending, describe_kind, describe_order
from hmp_pl.replay.minds import Minds, ValueFunction
from hmp_pl.replay.tape import Tape


@dataclass(frozen=True)
class _Episode:
    tape: Tape
    minds: list[Minds]  # for each team
    rewards: list[list[float]]  # [frame][team]
    result: Result | None


def record(
    task: TaskSettings,
    plan: Plan,
    *,
    seed: int,
    labels: Sequence[Mapping[int, str]],
    title: str,
    episode: int = 0,
    values: Mapping[int, ValueFunction] | None = None,
    team_names: Sequence[str] | None = None,
) -> Replay:
    """Episode `episode` of `play_episodes` with this plan and seed, played in a world of its own.

    `labels` names each team's policy ids, and `values` gives a team its critic. By default a team is named after
    the lowest policy id in it.
    """
    with closing(TaskEnv(task.model_copy(update={"num_envs": 1}))) as env:
        played = _play(env, Match(env, seed, plan, first_world=episode), plan, values or {})
    frames, slow_motion, roster = played.tape.frames, played.tape.slow_motion, env.roster
    kinds = [name for team in task.teams for name in team]
    unit_names = [f"{kind} {uid}" for uid, kind in enumerate(kinds)]
    kind_names = list(dict.fromkeys(kinds))
    returns = np.cumsum(played.rewards, axis=0).round(4)
    teams = [
        Team(
            name=team_names[team] if team_names else labels[team][min(played.minds[team].policy_id)],
            returns=returns[:, team].tolist(),
            heads=[
                [describe_order(parse_command(action, roster.uids), unit_names) for action in head.names]
                for head in spec.heads
            ],
        )
        for team, spec in enumerate(env.spec.teams)
    ]

    orders: dict[str, int] = {}
    units = []
    for uid, (team, agent) in enumerate(zip(roster.team.tolist(), roster.index_in_team.tolist(), strict=True)):
        frames_alive = sum(bool(frame.alive[uid]) for frame in frames)
        life = frames[: frames_alive + 1]
        standing = [parse_command(roster.units[uid].initial_order, roster.uids)]
        for commands in played.tape.commands[: frames_alive - 1]:
            standing.append(standing[-1] if commands[uid].verb == Verb.KEEP else commands[uid])
        x, y, z = np.rint([frame.position[uid] for frame in life]).astype(int).T.tolist()
        units.append(
            Unit(
                name=unit_names[uid],
                team=team,
                kind=kind_names.index(kinds[uid]),
                controller=labels[team][played.minds[team].policy_id[agent]],
                death=slow_motion.deaths.get(uid, frames_alive) if frames_alive < len(frames) else None,
                max_hp=round(float(frames[0].hp[uid])),
                x=x,
                y=y,
                z=z,
                yaw=[round(float(frame.yaw[uid])) for frame in life],
                hp=[round(float(frame.hp[uid]), 1) for frame in life],
                order=[orders.setdefault(describe_order(order, unit_names), len(orders)) for order in standing],
                target=[order.argument if order.verb == Verb.ATTACK else NO_TARGET for order in standing],
                **played.minds[team].fields_of(agent),
            )
        )
    return Replay(
        title=title,
        caption=f"{task.name} · {task.backend} backend",
        num_steps=len(frames) - 1,
        step_seconds=ticks_per_step(task.step_seconds) * TICK_SECONDS,
        arena=ARENA,
        teams=teams,
        kinds=[describe_kind(name, task.units[name], task.observation.range) for name in kind_names],
        orders=list(orders),
        units=units,
        effects=[*find_healing(frames, roster, task.assumptions), *slow_motion.effects()],
        result=played.result,
    )


def _play(env: TaskEnv, match: Match, plan: Plan, values: Mapping[int, ValueFunction]) -> _Episode:
    tape, roster = Tape(env), env.roster
    env.engine = cast(Engine, tape)
    minds = [
        Minds(match, plan, team, np.r_[roster.members[team], roster.enemies[team]], values.get(team))
        for team in range(roster.num_teams)
    ]
    rewards = [[0.0] * roster.num_teams]
    for _ in range(MAX_STEPS):
        decisions = match.decide(plan)
        for mind, decision in zip(minds, decisions, strict=True):
            mind.note(decision)
        outcome = match.step(decisions, plan)
        if 0 in outcome.cut:
            raise EnvFailure("the world restarted in the middle of the episode; record it again")
        rewards.append([float(feedback.reward[0, 0]) for feedback in outcome.teams])
        if 0 in outcome.ended.worlds:
            winners = np.flatnonzero(outcome.ended.ranking[0] == 0).tolist()
            reason = describe_ending(outcome.ended.end_reasons[0])
            return _Episode(tape, minds, rewards, Result(winners=winners, reason=reason))
    return _Episode(tape, minds, rewards, None)
