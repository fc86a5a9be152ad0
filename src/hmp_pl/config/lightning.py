"""The `trainer`, `logger` and `callbacks` sections of the config."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, JsonValue, model_validator

from hmp_pl.envs.uhmap.unreal.settings import Seconds
from hmp_pl.errors import unknown_name
from hmp_pl.schema.settings import Count, CountOrZero, Settings

MAX_EPISODES = 1_000_000  # in one evaluation
MAX_RANKS = 64

_PASSED_ON = ("profiler", "detect_anomaly", "deterministic", "benchmark", "enable_model_summary", "log_every_n_steps")
# Lightning's own ways to do these would cut an update short, or pass by what an exact resume depends on.
_OURS_INSTEAD = {
    "max_epochs": "max_updates",
    "max_steps": "max_env_steps",
    "max_time": "max_minutes",
    "gradient_clip_val": "algo.max_grad_norm",
    "fast_dev_run": "debug=fdr",
    "check_val_every_n_epoch": "evaluation.every_env_steps",
    "val_check_interval": "evaluation.every_env_steps",
    "enable_progress_bar": "trainer.progress_bar",
    "default_root_dir": "run_dir",
    "strategy": "trainer=ddp",
    "callbacks": "callbacks=",
    "logger": "logger=",
}


def _names_a_class(entry: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if not isinstance(entry.get("_target_"), str):
        raise ValueError("should have a _target_ that names its class")
    return entry


Target = Annotated[dict[str, JsonValue], AfterValidator(_names_a_class)]  # for Hydra's `instantiate`


class TrainerSettings(Settings):
    """Further keys are arguments of Lightning's `Trainer`."""

    model_config = ConfigDict(extra="allow")

    accelerator: Literal["cpu", "gpu", "cuda", "mps", "auto"]
    devices: Annotated[Count, Field(le=MAX_RANKS)]
    timeout: Seconds = 1800.0
    precision: Literal["32-true", "bf16-mixed"] = "32-true"
    capture: bool = True
    progress_bar: bool

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @model_validator(mode="after")
    def _arguments_suit_us(self) -> Self:
        for key in self.arguments:
            if key in _OURS_INSTEAD:
                raise ValueError(f"in place of trainer.{key}, use {_OURS_INSTEAD[key]}")
            if key not in _PASSED_ON:
                known = [f"trainer.{name}" for name in (*type(self).model_fields, *_PASSED_ON)]
                raise ValueError(unknown_name("key", f"trainer.{key}", known))
        return self


class LoggerSettings(Settings):
    """These keys are W&B's. Each further one is a Lightning logger."""

    model_config = ConfigDict(extra="allow")
    DEFAULT_PROJECT: ClassVar[str] = "hmp_pl"

    mode: Literal["auto", "online", "offline", "disabled"]
    project: Annotated[str, Field(pattern=r"^[^/\\#?%:]{1,128}$")] | None
    entity: str | None
    group: str | None
    name: str | None
    replay_every_env_steps: Count | None = None
    matrix_episodes: Annotated[CountOrZero, Field(le=MAX_EPISODES)] = 0
    tags: tuple[Annotated[str, Field(min_length=1, max_length=64)], ...]

    @property
    def others(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @model_validator(mode="after")
    def _others_name_classes(self) -> Self:
        for key, entry in self.others.items():
            if not (isinstance(entry, dict) and "_target_" in entry):
                raise ValueError(unknown_name("key", f"logger.{key}", (f"logger.{k}" for k in type(self).model_fields)))
        return self
