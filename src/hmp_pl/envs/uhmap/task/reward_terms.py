"""The rewards that plugins add to a task's own."""

from collections.abc import Callable
from typing import Any

from hmp_pl.envs.uhmap.task.facts import Array, Step
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.schema.plugins import PLUGIN_HINT, require_free, require_plain_name

_TERMS: dict[str, Callable[[Step], Any]] = {}


def register_reward(name: str, reward: Callable[[Step], Any]) -> None:
    """Add a term, which a task pays with the weight `env.reward.terms.NAME`.

    `reward(step)` returns [env, team] to pay whole teams, or [env, unit] to pay single agents.
    """
    require_plain_name("reward", name)
    if not callable(reward):
        raise UserError(f"the reward '{name}' should be a function of a step, got {reward!r:.60}")
    require_free("reward", name, _TERMS.get(name), reward)
    _TERMS[name] = reward


def term(name: str, step: Step) -> Array:
    """In double precision."""
    if name not in _TERMS:
        raise UserError(f"reward.terms has an {unknown_name('reward', name, _TERMS)}. {PLUGIN_HINT}")
    try:
        paid = _TERMS[name](step)
    except UserError as error:
        raise UserError(f"the reward '{name}' {error}") from None
    by_team, by_unit = tuple(step.ranking.shape), tuple(step.alive.shape)
    if not isinstance(paid, type(step.alive)) or tuple(paid.shape) not in (by_team, by_unit):
        found = f"{type(paid).__name__} of shape {tuple(getattr(paid, 'shape', ()))}"
        wanted = f"an array like the step's, of [env, team] = {by_team} or [env, unit] = {by_unit}"
        raise UserError(f"the reward '{name}' should return {wanted}, got {found}")
    return step.real(paid)
