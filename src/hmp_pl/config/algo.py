"""The `algo` section of the config."""

from typing import Annotated, Literal

from pydantic import Field

from hmp_pl.settings import Count, CountOrZero, NonNegative, Number, Positive, Settings, Share


class ResonanceSettings(Settings):
    enabled: bool
    schedule: Literal["cos", "sin", "ramp"]
    max_eta: Annotated[Number, Field(ge=0, lt=1)]
    min_prob: Annotated[Number, Field(ge=0, lt=1)]
    start_env_steps: CountOrZero
    cycle_env_steps: Count


class AlgoSettings(Settings):
    name: str
    hyper_network: bool
    learning_rate: Positive
    final_learning_rate_share: Share
    entropy: NonNegative
    final_entropy_share: Share
    gamma: Share
    forward_gamma: Share | None
    gae_lambda: Share
    clip: Annotated[Number, Field(gt=0, lt=1)]
    dual_clip: Annotated[Number, Field(gt=1)] | None
    value_weight: NonNegative
    max_grad_norm: Positive
    passes: Count
    minibatches: Count
    min_valid_fraction: Share
    type_priority: Share
    chunk_agent_steps: Count
    resonance: ResonanceSettings
