"""Decides when a league's further learners join the pool, and when its exploiters start again."""

from dataclasses import asdict
from typing import Any

from hmp_pl import streams
from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.league.pool import Pool
from hmp_pl.modules.learner import rival_for
from hmp_pl.runs.checkpoint import POOL_KEY
from hmp_pl.runs.store import ActorSpec, StoredActor

_MIN_GAMES = 50  # against an opponent, before a win rate lets an exploiter join


class Role(UpdateCallback):
    """One further learner's part in the league."""

    def __init__(self, job: Job, name: str, pool: Pool) -> None:
        super().__init__(job)
        self._name, self._pool, self._settings = name, pool, pool.settings.learners[name]
        self._learner = job.module.rivals_by_name[name]
        self._resets = self._started_at = 0  # the latter in its own env steps

    @property
    def state_key(self) -> str:
        return f"rival/{self._name}"

    def take_first_weights(self) -> None:
        job, is_copy = self.job, self._settings.role != "main" and self._settings.start == "main"
        source = job.main if is_copy else rival_for(job.config, self._name, job.main.spec, self._resets)
        self._learner.load_state_dict(source.state_dict())
        self._learner.restart_average()
        self._resets += 1

    @property
    def horizon_share(self) -> float:
        """An exploiter's schedules run over each of its attempts."""
        if self._settings.role == "main":
            return self.job.horizon_share
        return (self._learner.progress.env_steps - self._started_at) / self._settings.max_env_steps

    def advance(self) -> None:
        """The pool calls it, once the update's games have been recorded."""
        job, learner, settings = self.job, self._learner, self._settings
        if settings.role == "main":
            if job.just_passed(self._pool.settings.snapshot_every_env_steps):
                self._join()
        elif self._win_rate(_MIN_GAMES) >= settings.join_win_rate or self.horizon_share >= 1:
            self._join()
            self._started_at = learner.progress.env_steps
            key = streams.fold(streams.derive_seed(job.config.seed, "rival", self._name), self._started_at)
            if streams.uniform(key, 1).item() < settings.reset_prob:
                self.take_first_weights()
                learner.forget_optimizers(job.module.optimizers_of(learner))
            self._pool.forget(self._name)
        row = {"win_rate": self._win_rate(), "env_steps": learner.progress.env_steps, "resets": self._resets - 1}
        job.row |= {f"{self.state_key}/{key}": value for key, value in (learner.take_notes() | row).items()}

    def _win_rate(self, min_games: int = 0) -> float:
        """A main exploiter's is against the main learner as it is now. Any other's is its worst, in the whole pool."""
        pool = self._pool
        entries = [pool.current] if self._settings.role == "main_exploiter" else list(pool.entries.values())
        if max(entry.recent.get(self._name, (0, 0))[1] for entry in entries) < min_games:
            return 0.0
        return min(entry.win_rate_of(self._name) for entry in entries)

    def _join(self) -> None:
        job, learner = self.job, self._learner
        entry = self._pool.add_snapshot(job.data.progress.env_steps, self._name)
        spec = ActorSpec(algo=learner.settings, model=job.config.model)
        job.store.hold(POOL_KEY, entry.id, job.store.add(StoredActor(learner.frozen_actor(), spec, learner.team)))

    def state_dict(self) -> dict[str, Any]:
        return {"progress": asdict(self._learner.progress), "resets": self._resets, "started_at": self._started_at}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self._learner.progress).update(state_dict["progress"])
        self._resets, self._started_at = state_dict["resets"], state_dict["started_at"]
