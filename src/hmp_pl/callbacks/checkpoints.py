"""Decides when to save, and saves safely."""

import math
import time
from pathlib import Path
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.io import CheckpointIO

from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.callbacks.storage import SavedBuffers
from hmp_pl.errors import RunFailure
from hmp_pl.runs.checkpoint import BEST, LAST, checkpoint_bytes, require_plain, stamp, write_checkpoint
from hmp_pl.runs.checkpoint import Checkpoint as SavedCheckpoint
from hmp_pl.runs.folder import RunFolder
from hmp_pl.tensors import ranks


class SafeCheckpointIO(CheckpointIO):
    """Lightning's own write goes through the system's temporary folder and is not atomic."""

    def __init__(self, folder: RunFolder, resumed: SavedCheckpoint | None) -> None:
        self._folder, self._resumed = folder, resumed

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        if Path(path).is_relative_to(self._folder.path):
            self._folder.write(Path(path), checkpoint_bytes(checkpoint))
        else:  # for a user's `ModelCheckpoint`
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            write_checkpoint(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        """The very one that was checked, whatever has become of its file."""
        assert self._resumed is not None
        return self._resumed.content

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


class Checkpoints(UpdateCallback, Checkpoint):
    """As a `Checkpoint`, Lightning calls it after all other callbacks, so it saves their newest state."""

    def __init__(self, job: Job, run_id: str, buffers: SavedBuffers) -> None:
        super().__init__(job)
        self._folder, self._run_id = job.folder.checkpoints, run_id
        self._buffers, self._saved_at = buffers, -math.inf
        self.best_score: float | None = None
        self.best_update = 0

    @property
    def state_key(self) -> str:
        return "checkpoints"

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """After going back to an earlier checkpoint, `best.ckpt` may be gone with the later ones."""
        update, best = self.job.data.progress.update, self._folder / BEST
        if update and ranks.of_first(not best.exists()):
            if ranks.is_first():
                self.job.folder.write(best, (self._folder / LAST).read_bytes())
            if self.best_update != update:
                self.best_score, self.best_update = None, 0

    @property
    def keeps_newest(self) -> bool:
        """Whether `best.ckpt` is the newest evaluated update, and not the highest scored.

        In self-play a script is no measure of the policy, and a rating rests on too few games to overrule training.
        """
        asked = self.job.config.checkpoint.best
        return self.job.is_self_play if asked == "auto" else asked == "newest"

    def claims_best(self) -> bool:
        """Whether this update becomes `best.ckpt`. If so, its score is noted."""
        score = self.job.new_score(self.job.main)
        to_beat = None if self.keeps_newest else self.best_score
        if score is None or (to_beat is not None and score < to_beat):
            return False
        self.best_score, self.best_update = score, self.job.data.progress.update
        return True

    def after_update(self) -> None:
        job, settings, trainer = self.job, self.job.config.checkpoint, self.job.module.trainer
        names = [BEST] if self.claims_best() else []
        if job.save_requested or (settings.keep_every_env_steps and job.just_passed(settings.keep_every_env_steps)):
            names.append(f"update-{job.data.progress.update:06d}.ckpt")
        job.save_requested = False
        overdue = ranks.of_first(time.monotonic() - self._saved_at >= settings.every_seconds)
        # Other people's environments and servers can fail or hang at any moment, and that must cost no update.
        if not (names or overdue or trainer.should_stop or not job.data.env.spec.saves_state):
            return
        if not all(weights.isfinite().all() for weights in job.module.parameters()):
            raise RunFailure("the weights are not finite; try a lower algo.learning_rate")
        if self.best_score is None:
            names.append(BEST)  # until the first score, the newest is the best we know of
        # `last` comes last: after a kill in between, the resumed run writes the others again.
        for name in (*names, LAST):
            trainer.save_checkpoint(self._folder / name, weights_only=False)
        self._buffers.delete_others()
        self._saved_at = time.monotonic()

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        for callback in trainer.callbacks:  # type: ignore[attr-defined]
            if not isinstance(callback, UpdateCallback):
                require_plain(
                    checkpoint["callbacks"].get(callback.state_key), f"the state of {type(callback).__name__}"
                )
        progress = self.job.data.progress
        stamp(checkpoint, self.job.config, run_id=self._run_id, update=progress.update, env_steps=progress.env_steps)

    def state_dict(self) -> dict[str, Any]:
        state = {"best_score": self.best_score, "best_update": self.best_update}
        return state | {"best_key": self.job.score_key} if self.job.is_self_play else state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best_score, self.best_update = state_dict["best_score"], state_dict["best_update"]
        if self.job.is_self_play and "best_key" not in state_dict:  # it is a rating, which no win rate would ever beat
            self.best_score, self.best_update = None, 0
