"""Opens an environment of any kind from its settings."""

from contextlib import closing
from pathlib import Path

from hmp_pl.envs.protocol import Env, EnvSpec
from hmp_pl.envs.uhmap.env import BattleEnv, check_backend
from hmp_pl.envs.uhmap.settings import BattleSettings

EnvSettings = BattleSettings

_MAX_EVALUATION_ENVS = 256


def check_env(settings: EnvSettings) -> None:
    """Refuse what could not start, without starting it."""
    check_backend(settings)


def open_env(settings: EnvSettings, *, threads: int = 1, log_dir: Path | None = None) -> Env:
    return BattleEnv(settings, threads=threads, log_dir=log_dir)


def describe_env(settings: EnvSettings) -> EnvSpec:
    with closing(open_env(settings.model_copy(update={"num_envs": 1}))) as env:
        return env.spec


def sized_for_episodes(settings: EnvSettings, episodes: int) -> EnvSettings:
    """With a number of worlds that suits playing so many episodes."""
    if settings.backend == "unreal" and settings.unreal.address:
        return settings
    most = min(_MAX_EVALUATION_ENVS, settings.max_envs) if settings.backend == "native" else settings.num_envs
    return settings.model_copy(update={"num_envs": min(episodes, most)})


def without_servers(settings: EnvSettings) -> EnvSettings:
    """For the tools: a checkpoint must not decide which program we launch or which host we call."""
    return settings.model_copy(update={"backend": "native"})
