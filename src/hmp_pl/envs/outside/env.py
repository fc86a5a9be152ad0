"""Anyone's PettingZoo environment, behind the environment protocol."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from hmp_pl import streams
from hmp_pl.envs.legal import random_legal, require_actions
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.outside.audit import Audit
from hmp_pl.envs.outside.local import LocalWorlds
from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.envs.outside.watchdog import Watchdog
from hmp_pl.envs.outside.workers import Workers
from hmp_pl.envs.outside.worlds import Ending, Report, read_layout
from hmp_pl.envs.protocol import Array, EpisodeResults, StepResult, TeamActions, TeamFeedback
from hmp_pl.errors import UserError

MAX_BUFFER_BYTES = 4 * 2**30
_SECONDS_WORTH_A_WORKER = 0.001  # of each step; a round trip to a worker costs about a quarter of that
_TIMED_STEPS = 9


def _rank(returns: Array) -> Array:
    """[episode, team]: the highest return wins, unless all are level."""
    best = np.isclose(returns, returns.max(axis=1, keepdims=True), rtol=1e-9, atol=1e-9)
    return np.where(best.all(axis=1, keepdims=True), -1, np.where(best, 0, 1))


class PettingZooEnv:
    """The first `reset` makes the worlds and starts any workers."""

    def __init__(self, settings: PettingZooSettings, *, threads: int = 1, rollout_steps: int = 1) -> None:
        if os.name != "posix" and settings.workers not in ("auto", 0):
            raise UserError(f"env.workers={settings.workers} is not available on this system; use 0")
        self._settings, self._threads, self.num_envs = settings, threads, settings.num_envs
        with closing(Watchdog(settings)) as watchdog:
            self._layout = watchdog.run(lambda: read_layout(settings, watchdog.progress))
        self.spec = self._layout.spec
        self._audit = Audit(settings, self.spec)
        self._worlds: LocalWorlds | Workers | None = None
        env_steps, each = self.num_envs * rollout_steps, self._layout.bytes_per_env_step
        if env_steps * each > MAX_BUFFER_BYTES:
            raise UserError(
                f"env.num_envs x rollout.steps = {env_steps:,} observations of {settings.name} take "
                f"{env_steps * each / 2**30:,.1f} GiB; the limit is {MAX_BUFFER_BYTES // 2**30} GiB, which holds "
                f"{MAX_BUFFER_BYTES // each:,}"
            )

    def reset(self, seed: int, first_world: int = 0) -> None:
        if self._worlds is None:
            count = min(self.num_envs, self._num_workers())
            self._worlds = (
                Workers(self._settings, self._layout.groups, count)
                if count
                else LocalWorlds(self._settings, self._layout, self.num_envs)
            )
        keys = streams.fold(streams.derive_seed(seed, "worlds"), first_world + np.arange(self.num_envs))
        self._views = self._worlds.reset(keys, first_world).views

    def _num_workers(self) -> int:
        """Going by a timing is safe, because the episodes do not depend on the number."""
        if self._settings.workers != "auto":
            return self._settings.workers
        if min(self._threads, self.num_envs) == 1 or os.name != "posix":
            return 0
        count = min(self._threads, int(self._step_seconds() * self.num_envs / _SECONDS_WORTH_A_WORKER))
        return count if count > 1 else 0

    def _step_seconds(self) -> float:
        rng, seconds = np.random.default_rng(0), []
        with closing(LocalWorlds(self._settings, self._layout, 1)) as trial:
            report = trial.reset(np.zeros(1, np.uint64), 0)
            for _ in range(_TIMED_STEPS):
                actions = [
                    random_legal(view.legal, spec, rng.random((1, spec.num_agents, len(spec.heads))))
                    for view, spec in zip(report.views, self.spec.teams, strict=True)
                ]
                started = time.perf_counter()
                report = trial.step(actions)
                seconds.append(time.perf_counter() - started)
        return float(np.median(seconds))

    def _started(self) -> LocalWorlds | Workers:
        if self._worlds is None:
            raise UserError("the worlds are not running; call reset first")
        return self._worlds

    def observe(self, team: int) -> Observation[Array]:
        self._started()
        return self._views[team]

    def step(self, actions: Sequence[TeamActions]) -> StepResult:
        worlds = self._started()
        report = worlds.step(require_actions(actions, self._views, self.spec.teams))
        self._audit.see(report.endings)
        ended = self._results(report.endings)
        feedback = tuple(self._feedback(team, report, ended.worlds) for team in range(len(actions)))
        self._views = report.views
        return StepResult(feedback, ended)

    def _feedback(self, team: int, report: Report, ended: Array) -> TeamFeedback:
        goes_on = self._views[team].alive & report.views[team].alive
        goes_on[ended] = False
        truncated = report.truncated[team] & self._views[team].alive
        final = report.final_views[team] if report.final_views and truncated.any() else None
        return TeamFeedback(report.reward[team], ~goes_on & ~truncated, truncated, final)

    def _results(self, endings: Sequence[Ending]) -> EpisodeResults:
        returns, penalties = (
            np.reshape([getattr(ending, name) for ending in endings], (-1, len(self.spec.teams)))
            for name in ("returns", "penalties")
        )
        ranking = _rank(returns - penalties)
        return EpisodeResults(
            worlds=np.array([ending.world for ending in endings], np.int64),
            score=(ranking == 0).astype(np.float64) if self.spec.headline == "win_rate" else returns,
            returns=returns,
            ranking=ranking,
            length=np.array([ending.length for ending in endings], np.int64),
            end_reasons=tuple(ending.reason for ending in endings),
        )

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """An outside environment's state cannot be saved, which `spec.saves_state` says."""

    def close(self) -> None:
        worlds, self._worlds = self._worlds, None
        if worlds is not None:
            worlds.close()
