"""The public Python interface. Every other module may change between releases."""

from collections.abc import Sequence

from hmp_pl.commands.composition import load_config
from hmp_pl.commands.evaluate import evaluate
from hmp_pl.envs.catalogue import check_env, open_env
from hmp_pl.envs.protocol import Env, TeamActions
from hmp_pl.envs.scripted import register_script
from hmp_pl.errors import UserError
from hmp_pl.modules.networks import register_model
from hmp_pl.modules.networks.policy import Policy

__all__ = ["Policy", "TeamActions", "UserError", "evaluate", "make_env", "register_model", "register_script"]


def make_env(overrides: Sequence[str] = ()) -> Env:
    """The worlds that `hmp-pl train` would use with these overrides. Call `reset` before the first step."""
    settings = load_config(overrides).env
    check_env(settings)
    return open_env(settings)
