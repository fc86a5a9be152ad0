"""The `algo` section of the config for Q-learning."""

from typing import Annotated, Literal, Self

from pydantic import Field

from hmp_pl.config.algo import AlgoSettings
from hmp_pl.config.models import Width
from hmp_pl.modules.algorithms.replay_settings import ReplaySettings
from hmp_pl.schema.settings import Count, Positive, Share, Tunable


class ValueSettings(AlgoSettings):
    gamma: Tunable[Share]
    td_lambda: Tunable[Share]
    scale_rewards: bool = False
    epsilon: Tunable[Share]
    final_epsilon: Tunable[Share]
    epsilon_decay: Literal["linear", "exponential"] = "linear"
    epsilon_env_steps: Count


class QLearningSettings(ReplaySettings, ValueSettings):
    mixer: Literal["vdn", "qmix", "qplex"] | None = None
    mixer_width: Width = 32
    hyper_width: Width = 64
    forward_gamma: Share | None = None
    mean_gain: Positive = 1.0
    target_every_steps: Tunable[Count]
    batch_sequences: Annotated[Count, Field(le=65_536)]
    sequence_steps: Annotated[Count, Field(le=1024)]


class PQNSettings(ValueSettings):
    mixer: Literal["vdn"] | None
    passes: Tunable[Count]
    minibatches: Tunable[Count]

    def for_share(self, share: float) -> Self:
        return self.model_copy(update={"minibatches": max(1, round(share * self.minibatches))})
