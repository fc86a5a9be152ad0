"""A match's random numbers. They depend on nothing that happens, so a whole segment's are rolled at once."""

from typing import NamedTuple

import torch
from torch import Tensor

from hmp_pl import streams
from hmp_pl.envs.protocol import TeamSpec

# Mixed into a key. It is larger than any agent's or head's number, which the same keys are mixed with.
_EPSILON = 2**32


class Dice(NamedTuple):
    """One team's numbers in [0, 1), for any number of steps on the first axes."""

    actions: Tensor  # [env, agent, head]
    lapses: Tensor | None  # [env, agent, 1 + head]: whether an agent acts at random, and how
    script_lapses: Tensor | None  # [env]


def world_keys(seed: int, purpose: str, first_world: int, count: int) -> Tensor:
    return streams.mix(streams.derive_seed(seed, purpose), torch.arange(first_world, first_world + count))


def uniform(keys: Tensor, count: int) -> Tensor:
    return streams.draws(keys, torch.arange(count, device=keys.device))


def roll(keys: Tensor, spec: TeamSpec, *, lapses: bool = False) -> Dice:
    """From the `keys` [..., env] of a team's turns."""
    of_agents = streams.mix(keys[..., None], torch.arange(spec.num_agents, device=keys.device))
    actions = uniform(of_agents, len(spec.heads))
    if not lapses:
        return Dice(actions, None, None)
    of_agents, of_scripts = (streams.mix(one, keys.new_full((), _EPSILON)) for one in (of_agents, keys))
    return Dice(actions, uniform(of_agents, 1 + len(spec.heads)), uniform(of_scripts, 1)[..., 0])
