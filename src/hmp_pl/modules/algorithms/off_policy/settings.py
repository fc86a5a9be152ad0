"""The `algo` section of the config for MASAC and MADDPG."""

from typing import Annotated

from pydantic import Field

from hmp_pl.config.models import Width
from hmp_pl.modules.algorithms.replay_settings import ReplaySettings
from hmp_pl.schema.settings import Count, NonNegative, Number, Positive, Share, Tunable


class OffPolicySettings(ReplaySettings):
    gamma: Tunable[Share]
    target_rate: Tunable[Share]
    critic_width: Width
    batch_env_steps: Annotated[Count, Field(le=2**20)]

    @property
    def squashes(self) -> bool:
        return True


class MASACSettings(OffPolicySettings):
    temperature: Positive
    target_entropy: Tunable[Number]


class MADDPGSettings(OffPolicySettings):
    noise: Tunable[Positive]
    action_penalty: Tunable[NonNegative]
