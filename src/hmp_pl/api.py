"""The public Python interface. Every other module may change between releases."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from hmp_pl.commands.composition import load_config
from hmp_pl.commands.evaluate import evaluate
from hmp_pl.commands.exploit import exploit
from hmp_pl.commands.launching import train
from hmp_pl.compiler.language import Array as PerUnit
from hmp_pl.compiler.language import Record, Vector
from hmp_pl.compiler.maths import cos, sin
from hmp_pl.config.algo import AlgoSettings, register_algorithm
from hmp_pl.envs.batched import register_env
from hmp_pl.envs.catalogue import check_env, open_env
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Env, TeamActions
from hmp_pl.envs.scripted import register_script
from hmp_pl.envs.uhmap.native.added_rules import chance, finish, heal, hurt, living, move, reshape
from hmp_pl.envs.uhmap.native.state import World as Battle
from hmp_pl.envs.uhmap.rules import register_rule
from hmp_pl.envs.uhmap.task.facts import Step
from hmp_pl.envs.uhmap.task.reward_terms import register_reward
from hmp_pl.envs.uhmap.timing import TICK_SECONDS
from hmp_pl.errors import UserError
from hmp_pl.inference.policy import TrainedPolicy, evaluation_seed, load_policy
from hmp_pl.league.matchmaking import Standings, register_matchmaker
from hmp_pl.modules.algorithms.ppo.advantages import generalised_advantages
from hmp_pl.modules.algorithms.ppo.learner import PPO
from hmp_pl.modules.algorithms.ppo.losses import dual_clip_loss
from hmp_pl.modules.algorithms.q_learning.learner import QLearning
from hmp_pl.modules.learner import Learner
from hmp_pl.modules.networks import register_model
from hmp_pl.modules.networks.general.network import GeneralNet
from hmp_pl.modules.networks.general.recurrent import RecurrentNet
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.modules.networks.relative.network import RelativeNet
from hmp_pl.schema.settings import Tunable
from hmp_pl.system.extras import require_extra
from hmp_pl.tensors.distributions import Distribution
from hmp_pl.tensors.records import Batch, Context, Exploration, Resonance, Rollout
from hmp_pl.tensors.shapes import pick

if TYPE_CHECKING:
    from pettingzoo import ParallelEnv

__all__ = [
    "PPO",
    "TICK_SECONDS",
    "AlgoSettings",
    "Batch",
    "Battle",
    "Context",
    "Distribution",
    "Exploration",
    "GeneralNet",
    "Learner",
    "Observation",
    "PerUnit",
    "Policy",
    "QLearning",
    "Record",
    "RecurrentNet",
    "RelativeNet",
    "Resonance",
    "Rollout",
    "Standings",
    "Step",
    "TeamActions",
    "TrainedPolicy",
    "Tunable",
    "UserError",
    "Vector",
    "chance",
    "cos",
    "dual_clip_loss",
    "evaluate",
    "evaluation_seed",
    "exploit",
    "finish",
    "generalised_advantages",
    "heal",
    "hurt",
    "living",
    "load_policy",
    "make_env",
    "move",
    "parallel_env",
    "pick",
    "register_algorithm",
    "register_env",
    "register_matchmaker",
    "register_model",
    "register_reward",
    "register_rule",
    "register_script",
    "reshape",
    "sin",
    "train",
]


def make_env(overrides: Sequence[str] = ()) -> Env:
    """The worlds that `hmp-pl train` would use with these overrides. Call `reset` before the first step."""
    settings = load_config(overrides).env
    check_env(settings)
    return open_env(settings)


def parallel_env(
    overrides: Sequence[str] = (), *, scripts: Mapping[int, str] | None = None, remove_dead: bool = False
) -> "ParallelEnv":
    """One world of a task as a PettingZoo `ParallelEnv`. `scripts` names, by team, those that you do not play.

    Where the dead go on sharing their team's rewards, they stay among `agents` unless `remove_dead` is set.
    """
    require_extra("pettingzoo", "parallel_env")
    from hmp_pl.envs.exported import ExportedEnv

    settings = load_config([*overrides, "env.num_envs=1"]).env
    check_env(settings)
    return ExportedEnv(open_env(settings), settings.name, scripts or {}, remove_dead=remove_dead)
