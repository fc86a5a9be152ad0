"""Applies tune.yaml between updates."""

import time
from typing import Any

from pytorch_lightning import LightningModule, Trainer

from hmp_pl.callbacks.base import Job, UpdateCallback, say
from hmp_pl.errors import UserError
from hmp_pl.runs import tuning
from hmp_pl.tensors import ranks

_SETTLE_SECONDS = 0.25


class LiveTuning(UpdateCallback):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._folder = job.folder
        self._seen = b""
        self._stop = False
        # Only a line that has changed is applied, so that old lines do not undo a budget raised at a resume.
        self._accepted: dict[str, Any] = {}

    @property
    def state_key(self) -> str:
        return "tuning"

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if ranks.is_first() and not self._folder.tuning.exists():
            self._write(tuning.template(self.job.config))
        # Before the first update, so that a value that broke the run can be put right.
        self._look()

    def after_update(self) -> None:
        self._look()
        if self._stop:
            self.job.module.trainer.should_stop = self.job.is_closing = True

    def _look(self) -> None:
        """The first rank reads the file, and the others take over what came of it."""
        job, before = self.job, self.job.config
        if ranks.is_first() and not self._folder.is_displaced:
            self._look_at_file()
        changed = None if job.config is before else job.config
        changed, job.save_requested, self._stop = ranks.of_first((changed, job.save_requested, self._stop))
        if changed and not ranks.is_first():
            job.reconfigure(changed)

    def _look_at_file(self) -> None:
        content = self._read()
        if content == self._seen:
            return
        # A file cut short may still be valid YAML, such as "1" for "1e-4", so it must hold still for a moment.
        time.sleep(_SETTLE_SECONDS)
        if content != self._read():
            return
        self._seen = content
        try:
            self._apply(tuning.decode(content))
        except UserError as error:
            say(f"tune.yaml: ignored, because {error}")

    def _read(self) -> bytes:
        try:
            with self._folder.tuning.open("rb") as file:
                return file.read(tuning.MAX_BYTES + 1)
        except OSError:
            return b""

    def _write(self, text: str) -> None:
        self._seen = text.encode()
        self._folder.write(self._folder.tuning, self._seen)

    def _apply(self, text: str) -> None:
        job = self.job
        values, actions = tuning.parse(text, job.config.tunable_keys())
        edited = {key: value for key, value in values.items() if (key, value) not in self._accepted.items()}
        config = job.config.tuned(edited)
        for learner in job.learners:
            learner.check(learner.spec, config.learner(learner.team).algo)
        self._accepted = values
        progress = job.data.progress
        described = self._folder.log_changes(
            job.config, config, update=progress.update, env_steps=progress.env_steps, actions=actions
        )
        if described is None:
            return
        say(f"tune.yaml: after update {progress.update}: {described}")
        job.reconfigure(config)
        self._folder.write_config(config)
        if run := job.wandb_run:
            run.config.update(config.model_dump(mode="json"), allow_val_change=True)
        job.save_requested = True
        if actions:
            self._write(tuning.switch_actions_off(text))
        self._stop |= "stop" in actions

    def state_dict(self) -> dict[str, Any]:
        return {"accepted": self._accepted}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._accepted = state_dict["accepted"]
