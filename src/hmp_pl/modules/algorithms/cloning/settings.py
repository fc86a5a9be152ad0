"""The `algo` section of the config for behaviour cloning."""

from typing import Annotated

from pydantic import Field

from hmp_pl.config.algo import AlgoSettings
from hmp_pl.schema.settings import Count, InputFile, NonNegative, Share, Tunable


class CloningSettings(AlgoSettings):
    episodes: InputFile[str | None]
    gradient_steps: Tunable[Count]
    batch_env_steps: Annotated[Count, Field(le=2**20)]
    gamma: Share
    value_weight: Tunable[NonNegative]
