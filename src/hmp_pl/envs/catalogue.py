"""The kinds of environment, and how to open any of them from its settings."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import Discriminator, Tag

from hmp_pl.envs.batched import BatchedKind, BatchedSettings
from hmp_pl.envs.diagnostic.env import DiagnosticKind, DiagnosticSettings
from hmp_pl.envs.kind import EnvKind
from hmp_pl.envs.outside.kind import GymnasiumKind, PettingZooKind
from hmp_pl.envs.outside.settings import GymnasiumSettings, PettingZooSettings
from hmp_pl.envs.protocol import Env, EnvSpec
from hmp_pl.envs.realm.kind import RealmKind
from hmp_pl.envs.realm.settings import RealmSettings
from hmp_pl.envs.uhmap.kind import UhmapKind
from hmp_pl.envs.uhmap.task.curriculum_settings import CurriculumSettings
from hmp_pl.envs.uhmap.task.settings import RewardSettings, TaskSettings
from hmp_pl.errors import UserError
from hmp_pl.schema.settings import field_of

# A line registers a kind: its settings, its `env.kind` and its `EnvKind`. As a union, it also serves the type checker.
_Registered = (
    Annotated[TaskSettings, Tag("uhmap"), UhmapKind()]
    | Annotated[PettingZooSettings, Tag("pettingzoo"), PettingZooKind()]
    | Annotated[GymnasiumSettings, Tag("gymnasium"), GymnasiumKind()]
    | Annotated[RealmSettings, Tag("realm"), RealmKind()]
    | Annotated[DiagnosticSettings, Tag("diagnostic"), DiagnosticKind()]
    | Annotated[BatchedSettings, Tag("batched"), BatchedKind()]
)
KINDS: dict[str, EnvKind[Any]] = {tag.tag: kind for _, tag, kind in map(get_args, get_args(_Registered))}

_DEFAULT_KIND = "uhmap"


def _kind(settings: Any) -> str:
    return str(field_of(settings, "kind") or _DEFAULT_KIND)


EnvSettings = Annotated[_Registered, Discriminator(_kind)]


def kind_named(name: object) -> EnvKind[Any]:
    """For an `env.kind` that has not been checked, and so may be anything."""
    return KINDS.get(str(name), KINDS[_DEFAULT_KIND])


def check_env(settings: EnvSettings) -> None:
    """Refuse what could not start, without starting it."""
    KINDS[settings.kind].check(settings)


def open_env(settings: EnvSettings, *, threads: int = 1, log_dir: Path | None = None, rollout_steps: int = 1) -> Env:
    """Refuses to open worlds whose observations over `rollout_steps` would be too large to keep."""
    return KINDS[settings.kind].open(settings, threads=threads, log_dir=log_dir, rollout_steps=rollout_steps)


def describe_env(settings: EnvSettings) -> EnvSpec:
    with closing(open_env(settings.model_copy(update={"num_envs": 1}))) as env:
        return env.spec


def sized_for_episodes(settings: EnvSettings, episodes: int) -> EnvSettings:
    """With a number of worlds that suits playing so many episodes."""
    return settings.model_copy(update={"num_envs": KINDS[settings.kind].evaluation_worlds(settings, episodes)})


def without_servers(settings: EnvSettings) -> EnvSettings:
    """For the tools: a checkpoint must not decide which program we launch, how often, or which host we call."""
    return KINDS[settings.kind].without_servers(settings)


def paying(settings: EnvSettings, curriculum: CurriculumSettings | None, changes: Mapping[str, Any]) -> RewardSettings:
    if not isinstance(settings, TaskSettings):
        raise UserError(f"only a UHMAP task has rewards that can be set, and {settings.name} is not one")
    return settings.model_copy(update={"curriculum": curriculum}).paying(changes)


def curriculum_of(settings: EnvSettings) -> CurriculumSettings | None:
    return getattr(settings, "curriculum", None)
