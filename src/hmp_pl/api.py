"""The public Python interface. Every other module may change between releases."""

from collections.abc import Sequence

from hmp_pl.commands.composition import load_config
from hmp_pl.commands.evaluate import evaluate
from hmp_pl.envs.protocol import Env, TeamActions
from hmp_pl.envs.uhmap.env import BattleEnv, check_backend
from hmp_pl.errors import UserError

__all__ = ["TeamActions", "UserError", "evaluate", "make_env"]


def make_env(overrides: Sequence[str] = ()) -> Env:
    """The worlds that `hmp-pl train` would use with these overrides. Call `reset` before the first step."""
    settings = load_config(overrides).env
    check_backend(settings)
    return BattleEnv(settings)
