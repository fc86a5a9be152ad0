"""Policy resonance (Fu et al., 2022): a team explores together, or not at all."""

import math
from dataclasses import dataclass

from hmp_pl.config.algo import ResonanceSettings


@dataclass(frozen=True)
class Resonance:
    eta: float  # the chance that an episode is resonant, so that every agent acts greedily
    min_prob: float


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
