"""The keys of every algorithm that has a replay buffer."""

from typing import Self

from hmp_pl.config.algo import AlgoSettings
from hmp_pl.schema.settings import Count, CountOrZero, Positive, Tunable


class ReplaySettings(AlgoSettings):
    gradient_steps: Tunable[Count]
    buffer_env_steps: Count
    start_env_steps: CountOrZero
    max_buffer_gib: Positive

    def for_share(self, share: float) -> Self:
        return self.model_copy(update={"gradient_steps": max(1, round(share * self.gradient_steps))})

    def problem_with(self, env_steps_per_update: int) -> str | None:
        if self.buffer_env_steps < 3 * env_steps_per_update:  # an update's rows include what it bootstraps from
            return f"buffer_env_steps={self.buffer_env_steps} should hold at least three updates"
        return None
