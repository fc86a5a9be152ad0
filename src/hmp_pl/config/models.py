"""The `model` section of the config."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, JsonValue, Tag

from hmp_pl.settings import Count, Settings, field_of

Width = Annotated[Count, Field(ge=2, le=4096)]


class RelativeModelSettings(Settings):
    name: Literal["relative"]
    entity_width: Width
    width: Width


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


class GeneralModelSettings(EncoderSettings):
    name: Literal["general"]


class CustomModelSettings(Settings):
    """A network that a plugin registers."""

    name: str
    options: dict[str, JsonValue] = Field(default_factory=dict)


BUILT_IN_MODELS = ("relative", "published", "general")


def _kind(model: Any) -> str:
    name = field_of(model, "name")
    return name if name in BUILT_IN_MODELS else "custom"


ModelSettings = Annotated[
    Annotated[RelativeModelSettings, Tag("relative")]
    | Annotated[PublishedModelSettings, Tag("published")]
    | Annotated[GeneralModelSettings, Tag("general")]
    | Annotated[CustomModelSettings, Tag("custom")],
    Discriminator(_kind),
]
