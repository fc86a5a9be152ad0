"""The `model` section of the config."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, JsonValue, Tag

from hmp_pl.schema.settings import Count, NonNegative, Settings, Share, field_of

Width = Annotated[Count, Field(ge=2, le=4096)]


class RelativeModelSettings(Settings):
    name: Literal["relative"]
    entity_width: Width
    width: Width
    compiled: bool
    clock: bool = False


class PublishedModelSettings(Settings):
    name: Literal["published"]
    width: Width
    warmup_updates: Count


class EncoderSettings(Settings):
    """What the general network and its variants have in common."""

    entity_width: Width
    width: Width
    channels: Annotated[Count, Field(le=512)]
    identity: bool
    layer_norm: bool = False  # as in the runs from before there was a choice


class GeneralModelSettings(EncoderSettings):
    name: Literal["general"]


class ConcentrationModelSettings(EncoderSettings):
    name: Literal["concentration"]
    top_k: Count
    history: bool
    threat_weight: NonNegative
    threat_steps: Count


class DivisionTreeModelSettings(EncoderSettings):
    name: Literal["division_tree"]
    last_split_share: Annotated[Share, Field(gt=0)]


class RecurrentModelSettings(EncoderSettings):
    name: Literal["recurrent"]
    sequence_steps: Annotated[Count, Field(le=1024)]


class CustomModelSettings(Settings):
    """A network that a plugin registers."""

    name: str
    options: dict[str, JsonValue] = Field(default_factory=dict)


BUILT_IN_MODELS = ("relative", "published", "general", "concentration", "division_tree", "recurrent")


def _kind(model: Any) -> str:
    name = field_of(model, "name")
    return name if name in BUILT_IN_MODELS else "custom"


ModelSettings = Annotated[
    Annotated[RelativeModelSettings, Tag("relative")]
    | Annotated[PublishedModelSettings, Tag("published")]
    | Annotated[GeneralModelSettings, Tag("general")]
    | Annotated[ConcentrationModelSettings, Tag("concentration")]
    | Annotated[DivisionTreeModelSettings, Tag("division_tree")]
    | Annotated[RecurrentModelSettings, Tag("recurrent")]
    | Annotated[CustomModelSettings, Tag("custom")],
    Discriminator(_kind),
]
