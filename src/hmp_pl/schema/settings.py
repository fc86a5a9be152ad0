"""The base of every settings class, and the wording of their errors."""

import functools
import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from hmp_pl.errors import UserError, unknown_name


def _refuse_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, got {str(value).lower()}")
    return value


def _read_whole(value: object) -> object:
    """Pydantic reads "1000000" as a whole number, but not "1e6"."""
    return float(value) if isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE]\+?\d+", value) else value


Number = Annotated[float, BeforeValidator(_refuse_flag)]
Whole = Annotated[int, BeforeValidator(_refuse_flag), BeforeValidator(_read_whole)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Count = Annotated[Whole, Field(ge=1)]
CountOrZero = Annotated[Whole, Field(ge=0)]

_T = TypeVar("_T")
_LIVE = "tunable"
Tunable = Annotated[_T, _LIVE]  # marks a key that tune.yaml and a resume may change
_FILE = "file"
InputFile = Annotated[_T, _FILE]  # marks a key that names a file which every resume reads again


def among(what: str, names: Collection[str]) -> AfterValidator:
    """Annotates a text that must be one of `names`."""

    def check(name: str) -> str:
        if name not in names:
            raise ValueError(unknown_name(what, name, names))
        return name

    return AfterValidator(check)


class Settings(BaseModel):
    """An immutable, checked section of the config."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and cls.model_config.get("extra") == "forbid":
            for key in values:
                if key not in cls.model_fields:
                    raise PydanticCustomError("unknown_key", "", {"key": key, "known": list(cls.model_fields)})
        return values

    def by_key(self) -> dict[str, Any]:
        """Every value under its dotted key."""
        return flatten(self.model_dump(mode="json"))

    def tunable_keys(self) -> list[str]:
        return self._marked_keys(_LIVE)

    def file_keys(self) -> list[str]:
        return self._marked_keys(_FILE)

    def _marked_keys(self, mark: str) -> list[str]:
        keys = []
        for name, field in type(self).model_fields.items():
            if mark in field.metadata:
                keys.append(name)
            elif isinstance(section := getattr(self, name), Settings):
                keys += [f"{name}.{key}" for key in section._marked_keys(mark)]
        return keys

    def with_values(self, changes: Mapping[str, Any]) -> Self:
        """A checked copy with other values at some dotted keys."""
        values = self.model_dump(mode="json")
        for key, value in changes.items():
            *sections, name = key.split(".")
            functools.reduce(lambda outer, inner: outer.setdefault(inner, {}), sections, values)[name] = value
        return self.parse(values)

    @classmethod
    def parse(cls, values: Any) -> Self:
        """Check plain data, raising a `UserError` that names each bad key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UserError("\n".join(_describe(problem, values) for problem in error.errors()[:5])) from None


def field_of(section: Any, name: str) -> Any:
    """For telling the members of a union apart, which pydantic asks of plain data and of checked settings."""
    return section.get(name) if isinstance(section, Mapping) else getattr(section, name, None)


def flatten(values: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _key_path(location: tuple[int | str, ...], values: Any) -> list[str]:
    """The location as the user would type it, less the labels that pydantic adds for unions."""
    path = []
    for index, part in enumerate(location):
        labels = (values.get("name"), values.get("kind"), "custom") if isinstance(values, Mapping) else ()
        if part in labels and part not in values:
            continue
        if isinstance(values, Mapping) and (part in values or index == len(location) - 1):
            values = values.get(part)
        elif isinstance(values, list) and isinstance(part, int) and part < len(values):
            values = values[part]
        else:
            continue
        path.append(str(part))
    return path


def _describe(problem: ErrorDetails, values: Any) -> str:
    prefix = "".join(f"{part}." for part in _key_path(problem["loc"], values))
    key = prefix.rstrip(".")
    if problem["type"] == "unknown_key":
        context = problem["ctx"]
        return unknown_name("key", f"{prefix}{context['key']}", [prefix + known for known in context["known"]])
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}" if key else str(problem["ctx"]["error"])
    return f"{key}={problem['input']!r:.60}: {problem['msg'].removeprefix('Input ')}"
