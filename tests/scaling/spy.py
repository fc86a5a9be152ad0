"""A plugin that makes every rank leave its process id, and after each update its state, in the run's folder."""

import os

import torch

from hmp_pl.callbacks.checkpoints import Checkpoints
from hmp_pl.system.files import write_atomically
from hmp_pl.tensors import ranks

_after_update = Checkpoints.after_update


def _report(self):
    trainer, rank = self.job.module.trainer, ranks.own()
    state = {callback.state_key: callback.state_dict() for callback in trainer.callbacks}
    shared = {key: state[key] for key in ("league/0", "pool", "actors", "checkpoints") if key in state}
    shared |= {"weights": self.job.module.state_dict(), "optimizer": trainer.optimizers[0].state_dict()}
    actions = self.job.data.segments[0].actions
    name = f"rank{rank}-update{self.job.data.progress.update}.pt"
    torch.save({"shared": shared, "actions": actions}, self._folder.parent / name)
    write_atomically(self._folder.parent / f"rank{rank}.pid", str(os.getpid()).encode())
    _after_update(self)


Checkpoints.after_update = _report
