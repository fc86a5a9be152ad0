"""Policy resonance (Fu et al., 2022): a team explores together, or not at all."""

import math
from dataclasses import replace
from typing import Any

from pytorch_lightning import Callback, LightningModule

from hmp_pl.modules.algorithms.ppo.settings import ResonanceSettings
from hmp_pl.modules.learner import Learner
from hmp_pl.tensors.records import Resonance


def scheduled_resonance(settings: ResonanceSettings, env_steps: int, env_steps_per_update: int) -> Resonance | None:
    """The resonance for the collect that starts after `env_steps`; None while sampling is untouched."""
    if not settings.enabled or env_steps <= settings.start_env_steps:
        return None
    # As upstream, the first resonant update has eta 0.
    since_start = env_steps - env_steps_per_update - settings.start_env_steps
    angle = 2 * math.pi * env_steps / settings.cycle_env_steps
    shape = {"cos": -math.cos(angle), "sin": -math.sin(angle), "ramp": since_start / settings.cycle_env_steps}
    share = min(max(0.0, shape[settings.schedule]), 1.0) if since_start > 0 else 0.0
    return Resonance(settings.max_eta * share, settings.min_prob)


class ResonanceSchedule(Callback):
    def __init__(self, learner: Learner) -> None:
        self._learner = learner

    def on_train_epoch_start(self, trainer: Any, pl_module: LightningModule) -> None:
        learner, env_steps_per_update = self._learner, trainer.datamodule.config.env_steps_per_update
        resonance = scheduled_resonance(learner.settings.resonance, learner.progress.env_steps, env_steps_per_update)
        learner.exploration = replace(learner.exploration, resonance=resonance)
        learner.note("resonance/eta", resonance.eta if resonance else 0.0)
