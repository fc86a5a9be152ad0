"""Apple's GPUs have no float64, so nothing that would be on the trainer's device may have it."""

import sys
import traceback
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import hmp_pl
from hmp_pl.commands.composition import load_config
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.job import run_job
from tests.envs.realm.staging import SMALL
from tests.graphs import tensors_in
from tests.helpers import tiny_config

PACKAGE = str(Path(hmp_pl.__file__).parent)
# These work on the CPU, whatever the trainer's device.
ON_THE_HOST = {
    ("sources.py", "collect"),
    ("episodes.py", "play_episodes"),
    ("lifetimes.py", "take_census"),
    ("match.py", "on"),
    ("places.py", "of"),
    ("collector.py", "of_worlds"),
    ("collector.py", "join_segments"),
    ("places.py", "_in_single_precision"),
    ("datamodule.py", "state_dict"),
    ("ranks.py", "moments"),
    ("normaliser.py", "update"),
    ("module.py", "share_row"),
}
SHORT = ("env.max_steps=3", "rollout.steps=4", "evaluation.episodes=1", "max_updates=2")
PENDULUM = ("env=gymnasium", "env.id=Pendulum-v1", "env.workers=0", "algo.resonance.enabled=false")


class Doubles(TorchDispatchMode):
    """Collects the lines of ours at which an operation takes or gives float64."""

    def __init__(self):
        super().__init__()
        self.lines = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if any(one.dtype is torch.float64 for one in tensors_in([args, *(kwargs or {}).values(), result])):
            stack = ((frame.f_code, line) for frame, line in traceback.walk_stack(sys._getframe()))
            ours = [(code, line) for code, line in stack if code.co_filename.startswith(PACKAGE)]
            if not ON_THE_HOST & {(Path(code.co_filename).name, code.co_name) for code, _ in ours}:
                self.lines.add(f"{ours[0][0].co_filename}:{ours[0][1]}")
        return result


@pytest.mark.parametrize(
    "overrides",
    [
        ("algo=hete_league", "model.compiled=false", "opponent=league"),
        ("algo=happo", "model=general"),
        ("algo=mappo", "model=recurrent"),
        ("algo=ppo_ma", "model=published", "model.warmup_updates=1"),
        ("algo=ippo", "model=general"),
        ("algo=ppo_ma", "model=concentration"),
        ("algo=ppo_ma", "model=division_tree"),
        *((f"algo={name}", "model.compiled=false") for name in ("iql", "vdn", "qmix", "qplex")),
        PENDULUM,
        SMALL,
    ],
    ids=lambda overrides: " ".join(overrides[:2]),
)
def test_no_learner_or_network_uses_float64(tmp_path, overrides):
    config = (
        load_config([*SMALL, "logger=none", "max_updates=2"]) if overrides is SMALL else tiny_config(*SHORT, *overrides)
    )

    with Doubles() as doubles:
        summary = run_job(config, RunFolder(tmp_path))

    assert doubles.lines == set()
    assert "loss/grad_norm" in summary.metrics[-1]
