"""Scripts by name: those that an environment plays itself, and functions of an observation, which fit any."""

from collections.abc import Callable

import numpy as np

from hmp_pl.envs.catalogue import KINDS
from hmp_pl.envs.legal import first_illegal, has_form, random_legal
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, EnvSpec, TeamSpec
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.schema.plugins import PLUGIN_HINT, require_free, require_plain_name

STANDARD = "standard"  # stands for the script that a task names first
ALL_SCRIPTS = "all"  # as an opponent: each script in turn
_BUILT_IN = tuple(name for kind in KINDS.values() for name in kind.scripts)

ScriptFunction = Callable[[Observation[Array], TeamSpec, Array], Array]


_FUNCTIONS: dict[str, ScriptFunction] = {"random": lambda seen, spec, draws: random_legal(seen.legal, spec, draws)}


def script_names() -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *_FUNCTIONS, STANDARD]))


def plugin_scripts() -> list[str]:
    return [name for name in _FUNCTIONS if name not in _BUILT_IN]


def register_script(name: str, script: ScriptFunction) -> None:
    """Add a scripted team. `script(observation, spec, draws)` returns actions [env, agent, head].

    `draws` [env, agent, head] are fresh numbers in [0, 1). A script with no other source of chance and no state of its
    own keeps runs repeatable and resumes exact.
    """
    require_plain_name("script", name)
    if name in (*_BUILT_IN, STANDARD, ALL_SCRIPTS):
        raise UserError(f"'{name}' is a built-in script; choose another name")
    require_free("script", name, _FUNCTIONS.get(name), script)
    _FUNCTIONS[name] = script


def require_script(name: str) -> None:
    if name not in script_names():
        raise UserError(f"{unknown_name('script', name, script_names())}. {PLUGIN_HINT}")


def scripts_for(spec: EnvSpec, team: int) -> list[str]:
    return list(dict.fromkeys([*spec.scripts_of(team), *_FUNCTIONS]))


def resolve_script(name: str, spec: EnvSpec, team: int) -> str:
    """The script's own name, after checking that it can play the team."""
    require_script(name)
    choices = scripts_for(spec, team)
    if name != STANDARD and name not in choices:
        raise UserError(f"the script '{name}' cannot play team {team} here; choose from {', '.join(choices)}")
    return choices[0] if name == STANDARD else name


def run_script(name: str, observation: Observation[Array], spec: TeamSpec, draws: Array) -> Array:
    actions = np.asarray(_FUNCTIONS[name](observation, spec, draws))
    if not has_form(actions, spec, draws.shape):
        kind, found = "numbers" if spec.ranges else "integers", f"{actions.dtype} of shape {actions.shape}"
        raise UserError(f"the script '{name}' should return {kind} of shape {draws.shape}, got {found}")
    actions = np.where(observation.to_act[..., None], actions, 0)
    if wrong := first_illegal(actions, observation, spec):
        raise UserError(f"the script '{name}' gave agent {wrong[0]} {wrong[1]}")
    return actions
