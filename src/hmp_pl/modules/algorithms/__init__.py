"""The algorithms that come with hmp_pl. Their learners are named, not imported, so that a config needs no torch."""

from hmp_pl.config.algo import register_algorithm
from hmp_pl.modules.algorithms.cloning.settings import CloningSettings
from hmp_pl.modules.algorithms.off_policy.settings import MADDPGSettings, MASACSettings
from hmp_pl.modules.algorithms.ppo.settings import MATSettings, PPOSettings
from hmp_pl.modules.algorithms.q_learning.settings import PQNSettings, QLearningSettings

register_algorithm("ppo", f"{__name__}.ppo.learner:PPO", PPOSettings, extends="ppo_ma")
register_algorithm("happo", f"{__name__}.ppo.happo:HAPPO", PPOSettings, extends="happo")
register_algorithm("q_learning", f"{__name__}.q_learning.learner:QLearning", QLearningSettings, extends="iql")
register_algorithm("pqn", f"{__name__}.q_learning.pqn:PQN", PQNSettings, extends="pqn")
register_algorithm("masac", f"{__name__}.off_policy.masac:MASAC", MASACSettings, extends="masac")
register_algorithm("maddpg", f"{__name__}.off_policy.maddpg:MADDPG", MADDPGSettings, extends="maddpg")
register_algorithm("bc", f"{__name__}.cloning.learner:Cloning", CloningSettings, extends="bc")
register_algorithm("mat", f"{__name__}.ppo.mat:MAT", MATSettings, extends="mat")
