"""Puts into checkpoints what is not Lightning's: the frozen actors, and the learners' buffers."""

from pathlib import Path
from typing import Any

from pytorch_lightning import LightningModule, Trainer

from hmp_pl.callbacks.base import Job, UpdateCallback, say
from hmp_pl.errors import UserError
from hmp_pl.runs.checkpoint import STORE_KEY, checkpoint_bytes, load_tensors
from hmp_pl.tensors import ranks


class FrozenActors(UpdateCallback):
    """Must come before the store's holders, which need it when their own state is loaded."""

    @property
    def state_key(self) -> str:
        return STORE_KEY

    def state_dict(self) -> dict[str, Any]:
        self.job.store.drop_unheld()
        return self.job.store.state_dict()

    def before_update(self) -> None:
        self.job.store.drop_unheld()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.job.store.load_state_dict(state_dict, self.job.data.env.spec.teams)


class SavedBuffers(UpdateCallback):
    """Each entry of a learner's buffer is a file, written once. A checkpoint only lists them, and so stays small."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        rivals = job.module.rivals_by_name.values()
        # A league's further learners are numbered on from the teams.
        self._learners = {one.team: one for one in job.learners} | dict(enumerate(rivals, len(job.data.env.spec.teams)))
        self._listed: list[list[int]] = []  # rank, team and update
        self._written: set[Path] = set()

    @property
    def state_key(self) -> str:
        return "buffers"

    def _path(self, rank: int, team: int, update: int) -> Path:
        return self.job.folder.buffer / f"team{int(team)}-rank{int(rank)}-update{int(update):06d}.pt"

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        own = [([ranks.own(), key, update], one.buffer) for key, one in self._learners.items() for update in one.buffer]
        self._listed = [entry for share in ranks.gathered([entry for entry, _ in own]) for entry in share]
        buffers = {self._path(*entry): buffer for entry, buffer in own}
        for rank, team, update in self._listed:
            if (path := self._path(rank, team, update)) not in self._written:
                # A clone, since saving a view saves all that lies behind it.
                rows = {name: one.clone() for name, one in buffers[path][update].items()} if path in buffers else None
                content = ranks.gathered(None if rows is None else checkpoint_bytes(rows))[rank]
                if ranks.is_first() and content:
                    self.job.folder.write(path, content)
        self._written = {self._path(*entry) for entry in self._listed}
        if self._listed:
            checkpoint["callbacks"][self.state_key] = {"listed": self._listed}

    def delete_others(self) -> None:
        """Once `last.ckpt` no longer needs them."""
        if ranks.is_first() and not self.job.folder.is_displaced:
            for path in set(self.job.folder.buffer.glob("team*-rank*-update*.pt")) - self._written:
                path.unlink()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        learners, lost = self._learners, 0
        for rank, team, update in self._listed:
            try:
                if rank == ranks.own():
                    rows = load_tensors(self._path(rank, team, update))
                    learners[team].buffer[update] = {name: one.to(pl_module.device) for name, one in rows.items()}
                self._written.add(self._path(rank, team, update))
            except UserError:
                lost += 1
        if lost:
            say(f"The replay buffer lacks {lost} update(s) whose files are gone, so this resume is not exact.")

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._listed = state_dict["listed"]
