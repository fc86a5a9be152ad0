"""Makes the environment that a Gymnasium id names."""

import sys
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import gymnasium

from hmp_pl.envs.gymnasium.adapter import AsParallel
from hmp_pl.envs.gymnasium.agents import has_several_agents
from hmp_pl.envs.gymnasium.settings import GymnasiumSettings
from hmp_pl.envs.pettingzoo.contract import blaming, summary
from hmp_pl.envs.pettingzoo.loading import import_named
from hmp_pl.errors import UserError
from hmp_pl.schema.plugins import look_in_current_folder
from hmp_pl.system.extras import missing_extra

_EXTRAS = ("lbforaging", "rware")
_FORAGING = "lbforaging.foraging:ForagingEnv"
_LIMIT = "max_episode_steps"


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
    if settings.module in _EXTRAS and find_spec(settings.module) is None:
        raise UserError(missing_extra(f"env.id={settings.id}", settings.module))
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
