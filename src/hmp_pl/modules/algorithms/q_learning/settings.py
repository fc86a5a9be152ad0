"""The `algo` section of the config for Q-learning."""

from typing import Annotated, Literal, Self

from pydantic import Field

from hmp_pl.config.algo import AlgoSettings
from hmp_pl.config.models import Width
from hmp_pl.schema.settings import Count, CountOrZero, Positive, Share, Tunable


class QLearningSettings(AlgoSettings):
    mixer: Literal["vdn", "qmix", "qplex"] | None = None
    mixer_width: Width = 32
    hyper_width: Width = 64
    gamma: Tunable[Share]
    td_lambda: Tunable[Share]
    scale_rewards: bool = False
    epsilon: Tunable[Share]
    final_epsilon: Tunable[Share]
    epsilon_decay: Literal["linear", "exponential"] = "linear"
    epsilon_env_steps: Count
    target_every_steps: Tunable[Count]
    gradient_steps: Tunable[Count]
    batch_sequences: Annotated[Count, Field(le=65_536)]
    sequence_steps: Annotated[Count, Field(le=1024)]
    buffer_env_steps: Count
    start_env_steps: CountOrZero
    max_buffer_gib: Positive

    def for_share(self, share: float) -> Self:
        return self.model_copy(update={"gradient_steps": max(1, round(share * self.gradient_steps))})

    def problem_with(self, env_steps_per_update: int) -> str | None:
        if self.buffer_env_steps < 3 * env_steps_per_update:  # an update's rows include what it bootstraps from
            return f"buffer_env_steps={self.buffer_env_steps} should hold at least three updates"
        return None
