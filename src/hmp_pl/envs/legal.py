"""Picks legal actions, and finds illegal ones, for any team."""

from collections.abc import Sequence

import numpy as np

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamActions, TeamSpec
from hmp_pl.errors import UserError


def by_head(per_action: Array, spec: TeamSpec) -> list[Array]:
    return np.split(per_action, np.cumsum(spec.head_sizes)[:-1], axis=-1)


def random_legal(legal: Array, spec: TeamSpec, draws: Array) -> Array:
    """[..., head] from `legal` [..., action] and `draws` [..., head] in [0, 1)."""
    counts = [head.cumsum(axis=-1) for head in by_head(legal, spec)]
    picks = [(count > draws[..., head, None] * count[..., -1:]).argmax(axis=-1) for head, count in enumerate(counts)]
    actions = np.stack(picks, axis=-1).astype(spec.action_dtype, copy=False)
    if ranges := spec.ranges:
        actions[..., ranges.heads] = np.where(ranges.owned(legal), ranges.at_random(draws[..., ranges.heads]), 0)
    return actions


def first_legal(legal: Array, spec: TeamSpec) -> Array:
    """[..., head], for agents whose actions do not matter."""
    actions = np.stack([head.argmax(axis=-1) for head in by_head(legal, spec)], axis=-1)
    if ranges := spec.ranges:
        actions = actions.astype(spec.action_dtype)
        actions[..., ranges.heads] = ranges.centre
    return actions


def has_form(actions: Array, spec: TeamSpec, shape: tuple[int, ...]) -> bool:
    return actions.shape == shape and actions.dtype.kind in ("iuf" if spec.ranges else "iu")


def first_illegal(actions: Array, observation: Observation[Array], spec: TeamSpec) -> tuple[int, str] | None:
    """The agent, and what is wrong with its action. Only those to act count."""
    ranges, places = spec.ranges, np.nonzero(observation.to_act)
    legal, picks = observation.legal[places], actions[places]
    allowed = np.ones(picks.shape, np.bool_)
    for head, own in enumerate(by_head(legal, spec)):
        if spec.heads[head].bounds is None:
            allowed[:, head] = (own & (picks[:, head, None] == np.arange(own.shape[1]))).any(axis=1)
    if ranges:
        allowed[:, ranges.heads] = ranges.hold(picks[:, ranges.heads]) | ~ranges.owned(legal)
    if allowed.all():
        return None
    head, sample = np.argwhere(~allowed.T)[0]
    bounds = spec.heads[head].bounds
    why = "is no number from {} to {}".format(*bounds) if bounds else "observation.legal does not allow"
    return places[1][sample], f"the action {picks[sample, head]} in head {head}, which {why}"


def require_actions(
    given: Sequence[TeamActions], views: Sequence[Observation[Array]], teams: Sequence[TeamSpec]
) -> list[Array]:
    """Each team's, checked, for an environment that has no scripts."""
    if len(given) != len(teams):
        raise UserError(f"got actions for {len(given)} teams; this environment has {len(teams)}")
    checked = []
    for team, (own, view, spec) in enumerate(zip(given, views, teams, strict=True)):
        shape = (*view.alive.shape, len(spec.heads))
        if own.actions is None or own.scripted or not has_form(own.actions, spec, shape):
            kind = "actions" if spec.ranges else "integer actions"
            raise UserError(f"team {team} needs {kind} of shape {shape}; this environment has no scripts")
        if wrong := first_illegal(own.actions, view, spec):
            raise UserError(f"agent {wrong[0]} of team {team} was given {wrong[1]}")
        checked.append(own.actions)
    return checked
