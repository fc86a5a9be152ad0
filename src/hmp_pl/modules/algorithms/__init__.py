"""The algorithms that come with hmp_pl. Their learners are named, not imported, so that a config needs no torch."""

from hmp_pl.config.algo import register_algorithm
from hmp_pl.modules.algorithms.ppo.settings import PPOSettings
from hmp_pl.modules.algorithms.q_learning.settings import QLearningSettings

register_algorithm("ppo", f"{__name__}.ppo.learner:PPO", PPOSettings, extends="ppo_ma")
register_algorithm("happo", f"{__name__}.ppo.happo:HAPPO", PPOSettings, extends="happo")
register_algorithm("q_learning", f"{__name__}.q_learning.learner:QLearning", QLearningSettings, extends="iql")
