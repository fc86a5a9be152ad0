"""The further learners of a league. Each has worlds of its own, and takes its turn after the main learner's update."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pytorch_lightning import LightningModule, Trainer

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.callbacks.schedules import finish_update, prepare_update
from hmp_pl.config.algo import AlgoSettings
from hmp_pl.datamodules.datamodule import RolloutDataModule
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan
from hmp_pl.datamodules.rollout.sources import LocalSource
from hmp_pl.envs.protocol import Env
from hmp_pl.league.pool import Pool
from hmp_pl.league.settings import RivalSettings
from hmp_pl.modules.learner import Learner, build_learner
from hmp_pl.runs.checkpoint import POOL_KEY
from hmp_pl.runs.store import ActorSpec, StoredActor

if TYPE_CHECKING:
    from hmp_pl.callbacks.pool import OpponentPool

_MIN_GAMES = 50  # against an opponent, before a win rate lets an exploiter join


class Rival(UpdateCallback):
    """It has the main learner's algorithm and network, and plays whole teams."""

    def __init__(self, job: Job, name: str, settings: RivalSettings, env: Env, rank: int) -> None:
        super().__init__(job)
        self.name, self.settings, team = name, settings, job.main.team
        self.seed = streams.derive_seed(job.config.seed, "rival", name)
        self._resets = self._started_at = 0  # the latter in its own env steps
        self._tuned = job.config.algo
        self.learner = self._new_learner()
        self.learner.team = team
        self._optimizers = self.learner.make_optimizers()
        plan = Plan.of([NetworkPlayer(self.learner.actor, greedy=False)] * 2, env.spec)
        source = LocalSource(env, [team], job.config.rollout.steps, first_world=rank * env.num_envs)
        config = job.config.model_copy(update={"seed": self.seed})
        self.data = RolloutDataModule(config, env, [self.learner], plan, source, rank)
        self.learner.progress = self.data.progress

    @property
    def state_key(self) -> str:
        return f"rival/{self.name}"

    def _algo(self) -> AlgoSettings:
        return self.settings.applied_to(self.job.config.algo)

    def _new_learner(self) -> Learner:
        seed = streams.derive_seed(self.seed, "weights", self._resets)
        return build_learner(self._algo(), self.job.config.model, self.job.main.spec, seed)

    def reset(self) -> None:
        is_copy = self.settings.role != "main" and self.settings.start == "main"
        source = self.job.main if is_copy else self._new_learner()
        self.learner.load_state_dict(source.state_dict())
        self._optimizers = self.learner.make_optimizers()
        self._resets, self._started_at = self._resets + 1, self.data.progress.env_steps

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        states = [optimizer.state_dict() for optimizer in self._optimizers]
        self.learner.to(pl_module.device)
        self._load_optimizers(states)

    def _load_optimizers(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self._optimizers, states, strict=True):
            optimizer.load_state_dict(state)

    def take_turn(self, opponents: "OpponentPool") -> None:
        job, pool, settings = self.job, opponents.pool, self.settings
        if job.data.progress.update % settings.every_updates == 0:
            self._update(opponents)
        if settings.role == "main":
            if job.just_passed(pool.settings.snapshot_every_env_steps):
                self._join(pool)
        elif self._win_rate(pool, _MIN_GAMES) >= settings.join_win_rate or self._effort >= 1:
            self._join(pool)
            self._started_at = self.data.progress.env_steps
            if streams.uniform(streams.fold(self.seed, self._started_at), 1).item() < settings.reset_prob:
                self.reset()
            pool.forget(self.name)
        row = {"win_rate": self._win_rate(pool), "env_steps": self.data.progress.env_steps, "resets": self._resets - 1}
        job.row |= {f"rival/{self.name}/{key}": value for key, value in row.items()}

    @property
    def _effort(self) -> float:
        """The share of an exploiter's env steps that this attempt has spent."""
        return (self.data.progress.env_steps - self._started_at) / self.settings.max_env_steps

    def _update(self, opponents: "OpponentPool") -> None:
        job, learner, data = self.job, self.learner, self.data
        if job.config.algo is not self._tuned:
            self._tuned, learner.settings = job.config.algo, self._algo()
        is_main = self.settings.role == "main"
        plan = opponents.fielded(data.plan, self.name, (learner if is_main else job.main).actor)
        data.plan = replace(plan, device=job.module.device, stage=job.data.plan.stage)
        prepare_update(learner, self._optimizers, job.main.horizon_share if is_main else self._effort)
        for _, minibatch in data.next_update():
            learner.step(minibatch, self._optimizers)
        finish_update(learner, data.rollouts[learner.team], has_plugin=job.config.learner(learner.team).has_plugin)
        learner.take_notes()
        opponents.record(data.segments[learner.team].episodes, self.name)
        data.segments, data.rollouts = {}, {}

    def _win_rate(self, pool: Pool, min_games: int = 0) -> float:
        """A main exploiter's is against the main learner as it is now. Any other's is its worst, in the whole pool."""
        entries = [pool.current] if self.settings.role == "main_exploiter" else list(pool.entries.values())
        if max(entry.recent.get(self.name, (0, 0))[1] for entry in entries) < min_games:
            return 0.0
        return min(entry.win_rate_of(self.name) for entry in entries)

    def _join(self, pool: Pool) -> None:
        job, learner = self.job, self.learner
        entry = pool.add_snapshot(job.data.progress.env_steps, self.name)
        stored = StoredActor(
            learner.frozen_actor(), ActorSpec(algo=learner.settings, model=job.config.model), learner.team
        )
        job.store.hold(POOL_KEY, entry.id, job.store.add(stored))

    def state_dict(self) -> dict[str, Any]:
        return {
            "weights": self.learner.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "data": self.data.state_dict(),
            "resets": self._resets,
            "started_at": self._started_at,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.learner.load_state_dict(state_dict["weights"])
        self._load_optimizers(state_dict["optimizers"])
        self.data.load_state_dict(state_dict["data"])
        self._resets, self._started_at = state_dict["resets"], state_dict["started_at"]
