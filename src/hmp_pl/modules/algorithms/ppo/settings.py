"""The `algo` section of the config for PPO."""

from typing import Annotated, Literal, Self

from pydantic import Field

from hmp_pl.config.algo import AlgoSettings
from hmp_pl.schema.settings import Count, CountOrZero, NonNegative, Number, Positive, Settings, Share, Tunable


class ResonanceSettings(Settings):
    enabled: Tunable[bool]
    schedule: Literal["cos", "sin", "ramp"]
    max_eta: Tunable[Annotated[Number, Field(ge=0, lt=1)]]
    min_prob: Tunable[Annotated[Number, Field(ge=0, lt=1)]]
    start_env_steps: CountOrZero
    cycle_env_steps: Count


class PPOSettings(AlgoSettings):
    critic: Literal["central", "local"] = "central"
    local_critic_gain: Positive = 1.0
    entropy: Tunable[NonNegative]
    final_entropy_share: Tunable[Share]
    step_cost: Tunable[NonNegative] = 0.0
    gamma: Tunable[Share]
    forward_gamma: Share | None
    gae_lambda: Tunable[Share]
    clip: Tunable[Annotated[Number, Field(gt=0, lt=1)]]
    dual_clip: Annotated[Number, Field(gt=1)] | None
    value_weight: Tunable[NonNegative]
    value_clip: Positive | None = None
    huber_delta: Positive | None = None
    passes: Count
    minibatches: Count
    min_valid_fraction: Share
    type_priority: Share
    chunk_agent_steps: Count
    resonance: ResonanceSettings
    average_share: Share = 0.0

    @property
    def has_local_critic(self) -> bool:
        return self.critic == "local"

    @property
    def averaged_share(self) -> float:
        return self.average_share

    def for_share(self, share: float) -> Self:
        return self.model_copy(update={"minibatches": max(1, round(share * self.minibatches))})

    def problem_with(self, env_steps_per_update: int) -> str | None:
        if self.minibatches > env_steps_per_update:
            return f"minibatches={self.minibatches} is more than the env steps of an update"
        return None


class MATSettings(PPOSettings):
    blocks: Annotated[Count, Field(le=64)]
    attention_heads: Count
    pointers: bool = False

    @property
    def network_overrides(self) -> list[str]:
        own = [f"algo.blocks={self.blocks}", f"algo.attention_heads={self.attention_heads}"]
        return ["algo=mat", *super().network_overrides, *own, f"algo.pointers={str(self.pointers).lower()}"]
