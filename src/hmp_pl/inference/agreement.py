"""Holds an exported graph to the network that it came from, on observations from real play."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np
import onnxruntime

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, Player, ScriptPlayer
from hmp_pl.envs.legal import by_head
from hmp_pl.envs.observation import ABSENT_SLOT, EMPTY_SLOT, Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.scripted import STANDARD, resolve_script
from hmp_pl.inference.policy import TrainedPolicy

_WORLDS, _STEPS = 3, 100
_EVERY = 7  # odd, so that it meets both players' turns
_TOLERANCE = 1e-3  # well above rounding, which differs between runtimes


class Disagreement(Exception):
    pass


def real_observations(policy: TrainedPolicy) -> list[Observation[Array]]:
    """With its memory, from sampled play against the task's standard opponents."""
    with closing(policy.make_env(_WORLDS)) as env:
        players: list[Player] = [
            ScriptPlayer(resolve_script(STANDARD, env.spec, team)) for team in range(len(env.spec.teams))
        ]
        players[policy.side] = NetworkPlayer(policy.actor, greedy=False)
        plan = Plan.of(players)
        match, seen = Match.on(env).start(0, plan), []
        for step in range(_STEPS):
            if step % _EVERY == 0:
                seen.append(match.seats[policy.side].observe().map(lambda block: block.numpy().copy()))
            match.step(match.decide())
    return seen


def _trials(observations: list[Observation[Array]]) -> Iterator[tuple[str, Observation[Array]]]:
    """A trace can hide a size or a branch that its example fixed, so these also go where a short game may not."""
    for observation in observations:
        yield "in play", observation
    busiest = max(observations, key=lambda one: one.to_act.sum())
    yield "with one world", busiest.map(lambda block: block[:1])
    yield "with more worlds", busiest.map(lambda block: np.concatenate([block, block[:0:-1]]))
    yield "with nobody in sight", replace(busiest, views=np.full_like(busiest.views, EMPTY_SLOT))
    every_other = np.indices(busiest.alive.shape).sum(axis=0) % 2 == 0
    for name, alive in (("with some agents dead", busiest.alive & every_other), ("with all dead", every_other & False)):
        views = np.where(alive[..., None], busiest.views, np.int16(ABSENT_SLOT))
        yield name, replace(busiest, alive=alive, views=views)


def _compare(policy: TrainedPolicy, observation: Observation[Array], outputs: list[Array]) -> str | None:
    expected, memory = policy.foresee(observation)
    actions, probabilities, *new_memory = outputs
    spec, units = policy.spec, np.ones(expected.shape)
    if ranges := spec.ranges:
        for columns in (ranges.columns, ranges.columns + 1):
            units[..., columns] = np.maximum(ranges.scale, np.abs(expected[..., columns]))
        greedy = expected[..., ranges.columns].clip(ranges.low, ranges.high)
        gaps = np.abs(actions[..., ranges.heads] - greedy) / units[..., ranges.columns]
        if not (gaps[observation.to_act[..., None] & ranges.owned(observation.legal)] <= _TOLERANCE).all():
            return "it picks other actions"
    if not (gap := (np.abs(probabilities - expected) / units).max()) <= _TOLERANCE:
        return f"its probabilities are off by {gap:.2g}"
    for head, own in enumerate(by_head(expected, spec)):
        if spec.heads[head].bounds is None:
            picked = np.take_along_axis(own, actions[..., head, None].astype(np.intp), 2)[..., 0]
            # Rounding may decide between two actions that are equally likely.
            if (picked < own.max(axis=2) * (1 - _TOLERANCE)).any():
                return "it picks other actions"
    if memory is not None and not np.allclose(new_memory[0], memory, rtol=_TOLERANCE, atol=_TOLERANCE):
        return "its memory differs"
    return None


def check(model: bytes, policy: TrainedPolicy, observations: list[Observation[Array]]) -> int:
    """Returns the number of agents' decisions that were compared."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # an error is raised, and need not be logged too
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    decisions = 0
    for situation, observation in _trials(observations):
        outputs = session.run(None, {one.name: observation.blocks[one.name] for one in session.get_inputs()})
        if difference := _compare(policy, observation, outputs):
            raise Disagreement(f"under onnxruntime {difference} {situation}")
        decisions += int(observation.to_act.sum())
    return decisions
