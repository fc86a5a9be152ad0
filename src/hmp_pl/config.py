"""The schema of a run's config. Values live in conf/; this says which are allowed."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from hmp_pl.envs.uhmap.scripts import SCRIPTS
from hmp_pl.envs.uhmap.settings import BattleSettings
from hmp_pl.errors import unknown_name
from hmp_pl.league.settings import LeagueSettings
from hmp_pl.settings import Count, CountOrZero, NonNegative, Number, Positive, Settings, Share

MAX_UNIT_STEPS_PER_UPDATE = 20_000_000  # about 5 GB of buffers at 10 v 10
MAX_EPISODES = 1_000_000  # in one evaluation

Width = Annotated[Count, Field(ge=2, le=4096)]


class OpponentSettings(Settings):
    name: str

    @field_validator("name")
    @classmethod
    def _known_script(cls, name: str) -> str:
        if name not in SCRIPTS:
            raise ValueError(unknown_name("script", name, SCRIPTS))
        return name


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
    chunk_agent_steps: Count
    resonance: ResonanceSettings


class RelativeModelSettings(Settings):
    name: Literal["relative"]
    entity_width: Width
    width: Width


class PublishedModelSettings(Settings):
    name: Literal["published"]
    width: Width
    warmup_updates: Count


ModelSettings = RelativeModelSettings | PublishedModelSettings


class RolloutSettings(Settings):
    name: Literal["local"]
    steps: Count


class EvaluationSettings(Settings):
    every_env_steps: Count
    episodes: Annotated[Count, Field(le=MAX_EPISODES)]
    sampled_episodes: Annotated[CountOrZero, Field(le=MAX_EPISODES)]


class CheckpointSettings(Settings):
    every_seconds: NonNegative
    keep_every_env_steps: Count | None


class TrainerSettings(Settings):
    accelerator: Literal["cpu", "cuda", "mps", "auto"]
    devices: Literal[1]
    progress_bar: bool


class LoggerSettings(Settings):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: Annotated[str, Field(pattern=r"^[^/\\#?%:]{1,128}$")]
    entity: str | None
    group: str | None
    name: str | None
    replay_every_env_steps: Count | None = None
    matrix_episodes: Annotated[CountOrZero, Field(le=MAX_EPISODES)] = 0
    tags: tuple[Annotated[str, Field(min_length=1, max_length=64)], ...]


class Config(Settings):
    seed: Annotated[CountOrZero, Field(lt=2**63)]
    run_dir: str | None
    resume: str | None
    init_from: str | None
    threads: Annotated[Count, Field(le=1024)] | None
    horizon_env_steps: Count
    max_updates: Count | None
    max_env_steps: Count | None
    max_minutes: Positive | None
    env: BattleSettings
    opponent: OpponentSettings
    algo: AlgoSettings
    model: Annotated[ModelSettings, Field(discriminator="name")]
    league: LeagueSettings
    rollout: RolloutSettings
    evaluation: EvaluationSettings
    checkpoint: CheckpointSettings
    trainer: TrainerSettings
    logger: LoggerSettings

    @property
    def env_steps_per_update(self) -> int:
        return self.env.num_envs * self.rollout.steps

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        steps = f"env.num_envs x rollout.steps = {self.env_steps_per_update:,}"
        if self.algo.minibatches > self.env_steps_per_update:
            raise ValueError(
                f"algo.minibatches={self.algo.minibatches} is more than the env steps of an update ({steps})"
            )
        most = MAX_UNIT_STEPS_PER_UPDATE // sum(map(len, self.env.teams))
        if self.env_steps_per_update > most:
            raise ValueError(f"{steps} env steps are too many for one update; the limit for this roster is {most:,}")
        return self
