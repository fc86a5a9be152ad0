"""Policy resonance (Fu et al., 2022): a team explores together, or not at all."""

import math
from dataclasses import dataclass

import numpy as np

from hmp_pl.config.algo import ResonanceSettings
from hmp_pl.envs.protocol import Array


@dataclass(frozen=True)
class Resonance:
    eta: float  # the chance that an episode is resonant, so that every agent acts greedily
    min_prob: float

    def adjust(self, probs: Array) -> Array:
        """What to sample from in the other episodes, to keep each agent's marginal about the same."""
        probs = probs.astype(np.float64)
        samples, greedy = np.arange(len(probs)), probs.argmax(axis=1)
        lowered = np.maximum((probs[samples, greedy] - self.eta) / (1 - self.eta), self.min_prob)
        probs[samples, greedy] = 0
        rest = probs.sum(axis=1)
        probs *= np.divide(np.maximum(1 - lowered, 0), rest, out=np.zeros_like(rest), where=rest > 0)[:, None]
        probs[samples, greedy] = np.where(rest > 0, lowered, 1)
        return probs


def choose(probs: Array, draws: Array, resonant: Array, resonance: Resonance | None) -> Array:
    """An action for each row of `probs`, given a draw from [0, 1). One of probability 0 is never chosen."""
    cumulative = (resonance.adjust(probs) if resonance else probs).cumsum(axis=1, dtype=np.float64)
    sampled = (cumulative / cumulative[:, -1:] > draws[:, None]).argmax(axis=1)
    return np.where(resonant, probs.argmax(axis=1), sampled)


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
