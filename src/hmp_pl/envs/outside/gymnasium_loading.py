"""Makes the environment that a Gymnasium id names, and tells whether its `Tuple` spaces hold several agents."""

import sys
from dataclasses import replace
from typing import Any

import gymnasium
from gymnasium import Env, spaces

from hmp_pl.envs.outside.actions import first_action
from hmp_pl.envs.outside.contract import blaming, summary
from hmp_pl.envs.outside.games import restart
from hmp_pl.envs.outside.gymnasium_adapter import AsParallel, is_listed, stepped
from hmp_pl.envs.outside.loading import import_named
from hmp_pl.envs.outside.settings import GymnasiumSettings
from hmp_pl.errors import UserError
from hmp_pl.schema.plugins import look_in_current_folder
from hmp_pl.system.extras import require_extra

_EXTRAS = ("lbforaging", "rware")
_FORAGING = "lbforaging.foraging:ForagingEnv"
_LIMIT = "max_episode_steps"


def _places(env: Env[Any, Any]) -> int:
    """How many agents the spaces could hold, or 0."""
    seen, done = env.observation_space, env.action_space
    if isinstance(seen, spaces.Tuple) and isinstance(done, spaces.Tuple) and len(seen) == len(done):
        return len(done)
    return 0


def has_several_agents(env: Env[Any, Any], settings: GymnasiumSettings) -> bool:
    places = _places(env)
    if settings.agents == "several" and not places:
        raise UserError(
            f"env.agents=several needs Tuples of one length as both spaces, and {settings.id} observes "
            f"{env.observation_space!s:.80} and acts in {env.action_space!s:.80}"
        )
    if settings.agents != "auto" or not places:
        return settings.agents == "several"
    for name in ("n_agents", "num_agents"):
        if env.has_wrapper_attr(name) and (count := env.get_wrapper_attr(name)) in (places, 1):
            return count == places
    try:
        action = first_action(env.action_space)
    except UserError:
        return True  # either way the layout refuses the space, and says why
    restart(env, 0)
    try:
        if places == 1 or any(map(is_listed, stepped(env, action)[1:4])):
            return True
        found = "it gives one reward"
    except Exception as error:  # the action may have been illegal
        found = f"a trial step failed with {summary(error)}"
    raise UserError(
        f"{settings.id}: cannot tell whether its Tuple spaces hold {places} agents or the parts of one, since it has "
        f"no n_agents and {found}; set env.agents=several or env.agents=one"
    )


def _make(name: str, kwargs: dict[str, Any], *, as_it_is: bool) -> gymnasium.Env[Any, Any]:
    """Without Gymnasium's checker, which takes a list of rewards for a mistake. Ours check every step."""
    spec = gymnasium.registry.get(name)
    if not as_it_is and spec is not None and spec.entry_point == _FORAGING:
        # It has one flag for the last food and for the time limit. Only a clock outside it can tell them apart.
        kwargs.setdefault(_LIMIT, spec.kwargs.get(_LIMIT))
        spec = replace(spec, kwargs=spec.kwargs | {_LIMIT: sys.maxsize})
    return gymnasium.make(spec or name, **{"disable_env_checker": True, **kwargs})


def _own_time_limit(env: gymnasium.Env[Any, Any]) -> int | None:
    arguments = getattr(env.unwrapped.spec, "kwargs", {})
    limits = (arguments.get(key) for key in (_LIMIT, "max_steps"))
    return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)


def make_gymnasium_env(settings: GymnasiumSettings) -> AsParallel:
    look_in_current_folder(settings.module)
    if settings.module in _EXTRAS:
        require_extra(settings.module, f"env.id={settings.id}")
    import_named(settings.module, settings.id)
    try:
        # A copy, since an environment may change the lists that it is given.
        env = _make(
            settings.id.rpartition(":")[2], settings.model_dump()["kwargs"], as_it_is=settings.time_limit is None
        )
    except gymnasium.error.UnregisteredEnv as error:
        hint = "" if ":" in settings.id else " If a module registers it, write env.id=MODULE:NAME"
        raise UserError(f"env.id={settings.id}: {error}{hint}") from None
    except Exception as error:
        hint = "; check env.kwargs" if settings.kwargs else ""
        raise UserError(f"env.id={settings.id} cannot be made ({summary(error)}){hint}") from None
    with blaming(settings.id):
        several = has_several_agents(env, settings)
        if settings.time_limit == "auto":
            return AsParallel(env, several=several, time_limit=_own_time_limit(env), trusts_both_flags=True)
        return AsParallel(env, several=several, time_limit=settings.time_limit, trusts_both_flags=False)
