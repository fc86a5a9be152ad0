"""The schema of a run's config. Values live in conf/; this says which are allowed."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from hmp_pl.config.algo import AlgoSettings, AnyAlgoSettings
from hmp_pl.config.lightning import MAX_EPISODES as MAX_EPISODES
from hmp_pl.config.lightning import LoggerSettings, Target, TrainerSettings
from hmp_pl.config.models import ModelSettings
from hmp_pl.config.opponents import LearnerSettings, LearningOpponent, OpponentSettings
from hmp_pl.envs.catalogue import EnvSettings, curriculum_of, paying
from hmp_pl.envs.scripted import script_names
from hmp_pl.envs.uhmap.task.curriculum_settings import CurriculumSettings
from hmp_pl.envs.uhmap.task.settings import RewardSettings
from hmp_pl.envs.uhmap.unreal.settings import Seconds, split_address
from hmp_pl.league.settings import LeagueSettings, PoolSettings, RivalSettings
from hmp_pl.league.tables import Tables, share_out
from hmp_pl.schema.settings import Count, CountOrZero, NonNegative, Positive, Settings, Tunable

MAX_WORKERS = 4096

Threads = Annotated[Count, Field(le=1024)]


class LocalRolloutSettings(Settings):
    name: Literal["local"]
    steps: Count


class RayRolloutSettings(Settings):
    name: Literal["ray"]
    steps: Count
    mode: Literal["worker", "central"]
    workers: Annotated[Count, Field(le=MAX_WORKERS)]
    threads: Threads
    address: str | None
    start_timeout: Seconds
    reply_timeout: Seconds
    max_failures: CountOrZero

    @field_validator("address")
    @classmethod
    def _host_and_port(cls, address: str | None) -> str | None:
        if address is not None:
            split_address(address)
        return address


RolloutSettings = Annotated[LocalRolloutSettings | RayRolloutSettings, Field(discriminator="name")]


class EvaluationSettings(Settings):
    every_env_steps: Tunable[Count]
    episodes: Annotated[Count, Field(le=MAX_EPISODES)]
    sampled_episodes: Annotated[CountOrZero, Field(le=MAX_EPISODES)]
    nash_conv: bool = False


class CheckpointSettings(Settings):
    every_seconds: NonNegative
    keep_every_env_steps: Count | None
    best: Literal["auto", "highest", "newest"] = "auto"


class Config(Settings):
    seed: Annotated[CountOrZero, Field(lt=2**63)]
    run_dir: str | None
    resume: str | None
    init_from: str | None
    threads: Threads | None
    horizon_env_steps: Count
    max_updates: Tunable[Count | None]
    max_env_steps: Tunable[Count | None]
    max_minutes: Tunable[Positive | None]
    side: CountOrZero
    env: EnvSettings
    opponent: OpponentSettings
    algo: AnyAlgoSettings
    model: ModelSettings
    league: LeagueSettings
    rollout: RolloutSettings
    evaluation: EvaluationSettings
    checkpoint: CheckpointSettings
    trainer: TrainerSettings
    logger: LoggerSettings
    callbacks: dict[str, Target | None] = Field(default_factory=dict)

    @property
    def env_steps_per_update(self) -> int:
        return self.env.num_envs * self.rollout.steps

    @property
    def is_exploiter(self) -> bool:
        """Whether it trains a best response to fixed networks, and is scored against them."""
        if not isinstance(pool := self.opponent, PoolSettings) or pool.capacity or pool.yardstick:
            return False
        return not set(pool.players) <= set(script_names())

    @property
    def sampled_episodes(self) -> int:
        """An exploiter's sampled score counts as much as its greedy one."""
        return self.evaluation.episodes if self.is_exploiter else self.evaluation.sampled_episodes

    def learning_teams(self, num_teams: int) -> list[int]:
        """The main learner's comes first."""
        others = range(num_teams) if isinstance(self.opponent, LearningOpponent) else ()
        return list(dict.fromkeys([self.side, *others]))

    def learner(self, team: int) -> LearnerSettings:
        if team != self.side and isinstance(self.opponent, LearningOpponent):
            return self.opponent.teams.get(str(team), self.opponent)
        return LearnerSettings(algo=self.algo, model=self.model, league=self.league)

    @property
    def curriculum(self) -> CurriculumSettings | None:
        """The task's, unless it is written for one team and another learns."""
        if (curriculum := curriculum_of(self.env)) is None or curriculum.side is None:
            return curriculum
        return curriculum if curriculum.side == self.side and not isinstance(self.opponent, LearningOpponent) else None

    @property
    def rivals(self) -> dict[str, RivalSettings]:
        """A league's further learners."""
        return self.opponent.learners if isinstance(self.opponent, PoolSettings) else {}

    @property
    def tables(self) -> Tables:
        assert isinstance(self.opponent, PoolSettings)
        return share_out(self.opponent, self.env.num_envs // self.trainer.devices)

    def algo_of_rival(self, name: str) -> AlgoSettings:
        worlds = self.tables.own[name]
        share = (worlds.stop - worlds.start) * self.trainer.devices / self.env.num_envs
        return self.rivals[name].applied_to(self.algo).for_share(share)

    def reward_of_rival(self, name: str) -> RewardSettings | None:
        """None if it is paid as the run's own learner is."""
        changes = self.rivals[name].reward
        return paying(self.env, self.curriculum, changes) if changes else None

    def tunable_keys(self) -> list[str]:
        """Further learners have no keys of their own here. They follow the main one, as `tuned` says."""
        return [key for key in super().tunable_keys() if not key.startswith("opponent.")]

    def _algos(self) -> dict[str, AlgoSettings]:
        """Every learner's, by its key."""
        if not isinstance(further := self.opponent, LearningOpponent):
            return {"algo": self.algo}
        own = {f"opponent.teams.{team}.algo": learner.algo for team, learner in further.teams.items()}
        return {"algo": self.algo, "opponent.algo": further.algo, **own}

    def tuned(self, changes: Mapping[str, Any]) -> Self:
        """With these values, which also reach the further learners that had the same as the main one."""
        old = self.by_key()
        followers = {
            key: value
            for changed, value in changes.items()
            for key in old
            if re.fullmatch(rf"opponent\.(teams\.\d+\.)?{re.escape(changed)}", key) and old[key] == old.get(changed)
        }
        return self.with_values(followers | dict(changes))

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        steps = f"env.num_envs x rollout.steps = {self.env_steps_per_update:,}"
        for key, algo in self._algos().items():
            if problem := algo.problem_with(self.env_steps_per_update):
                raise ValueError(f"{key}.{problem} ({steps})")
        for key, value in (values := self.by_key()).items():
            # A learner that replays cuts sequences of its own.
            cuts_rollouts = key.endswith("model.sequence_steps") and key.replace("model.", "algo.") not in values
            if cuts_rollouts and value < self.rollout.steps and self.rollout.steps % value:
                raise ValueError(f"{key}={value} must divide rollout.steps={self.rollout.steps}; change one of them")
        if self.env_steps_per_update > (most := self.env.max_env_steps_per_update):
            raise ValueError(f"{steps} env steps are too many for one update; the limit for this roster is {most:,}")
        return self

    @model_validator(mode="after")
    def _rivals_can_be_paid(self) -> Self:
        for name in self.rivals:
            try:
                self.reward_of_rival(name)
            except ValueError as error:
                raise ValueError(f"opponent.learners.{name}.reward: {error}") from None
        return self

    @model_validator(mode="after")
    def _worlds_can_be_shared_out(self) -> Self:
        if self.resume:  # the worlds are the saved run's, whose config is checked once it has taken the changes
            return self
        devices, num_envs = self.trainer.devices, self.env.num_envs
        # Ranks with unequal shares could make unequal numbers of gradient steps, and wait for each other for ever.
        shared = {"env.num_envs": num_envs}
        if isinstance(self.rollout, RayRolloutSettings):
            if (workers := self.rollout.workers) > num_envs:
                raise ValueError(f"rollout.workers={workers} needs a world for each; set env.num_envs to that or more")
            shared["rollout.workers"] = workers
        for key, value in shared.items():
            if value % devices:
                raise ValueError(f"{key}={value} must be a multiple of trainer.devices={devices}; change one of them")
        return self
