"""Moves the task's curriculum on."""

from dataclasses import replace
from typing import Any

from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.envs.uhmap.task.curriculum_settings import CurriculumSettings
from hmp_pl.league.pool import faded_sum

_REMEMBERED_EPISODES = 200  # about this many decide the win rate


class CurriculumStage(UpdateCallback):
    """Only the training plan gets the stage, so evaluation plays the task itself."""

    def __init__(self, job: Job, settings: CurriculumSettings) -> None:
        super().__init__(job)
        self._settings = settings
        self._stage = self._win_rate = 0.0

    @property
    def state_key(self) -> str:
        return "curriculum"

    def before_update(self) -> None:
        self.job.data.plan = replace(self.job.data.plan, stage=self._stage)

    def after_update(self) -> None:
        job, config = self.job, self.job.config
        job.row["curriculum/stage"] = self._stage
        scores = job.data.episodes[job.main].score / _REMEMBERED_EPISODES
        self._win_rate = faded_sum(self._win_rate, scores, _REMEMBERED_EPISODES)
        if self._win_rate >= self._settings.min_win_rate:
            step = config.env_steps_per_update / (config.horizon_env_steps * self._settings.horizon_share)
            self._stage = min(1.0, self._stage + step)

    def state_dict(self) -> dict[str, Any]:
        return {"stage": self._stage, "win_rate": self._win_rate}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._stage, self._win_rate = state_dict["stage"], state_dict["win_rate"]
