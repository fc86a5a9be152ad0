"""The scenarios of VMAS (Bettini et al., 2022)."""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import vmas
from torch import Tensor, nn

from hmp_pl.errors import UserError, unknown_name


def builder(scenario: str) -> Callable[..., "Vmas"]:
    if scenario not in (known := [*vmas.scenarios, *vmas.mpe_scenarios, *vmas.debug_scenarios]):
        raise UserError(unknown_name("VMAS scenario", scenario, known))
    return functools.partial(Vmas, scenario)


def _heads(space: Any) -> list[Any]:
    if hasattr(space, "low"):
        return list(zip(space.low.tolist(), space.high.tolist(), strict=True))
    return space.nvec.tolist() if hasattr(space, "nvec") else [int(space.n)]


def _flat(seen: Any) -> Tensor:
    return torch.cat(list(map(_flat, seen.values())), dim=1) if isinstance(seen, dict) else seen.flatten(1).float()


class Vmas:
    """Adversaries are a team of their own. Agents with the same action space share heads, and lack the others'."""

    def __init__(self, scenario: str, num_envs: int, device: torch.device, **kwargs: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Scenario kwargs")
            try:
                # The time limit is `env.max_steps`. Clamping only undoes rounding at the bounds.
                env = vmas.make_env(scenario, num_envs, device, max_steps=None, clamp_actions=True, **kwargs)
            except UserWarning as unused:
                raise UserError(f"{str(unused).partition(' by the scenario')[0]}; check env.kwargs") from None
        self._env, self._generators = env, list(env.vmas_random_state)
        self.teams = [agent.adversary for agent in env.agents]
        self.agent_types = [agent.name.rstrip("0123456789").rstrip("_ ") for agent in env.agents]
        spaces = [tuple(_heads(space)) for space in env.action_space]
        distinct = list(dict.fromkeys(spaces))
        starts = dict(zip(distinct, itertools.accumulate(map(len, distinct), initial=0), strict=False))
        self.actions = [head for space in distinct for head in space]
        self._own_heads = [slice(starts[space], starts[space] + len(space)) for space in spaces]
        self._masks = {}
        if len(distinct) > 1:
            legal = [self._legal(range(own.start, own.stop)) for own in self._own_heads]
            self._masks["legal"] = torch.tensor(legal, device=device).expand(num_envs, -1, -1)

    def _legal(self, own: range) -> list[bool]:
        sizes = [head if isinstance(head, int) else 2 for head in self.actions]
        return [action == 0 or head in own for head, size in enumerate(sizes) for action in range(size)]

    def _seen(self, observations: Sequence[Any]) -> dict[str, Tensor]:
        """VMAS has no state, so a critic reads all the observations."""
        rows = list(map(_flat, observations))
        width = max(row.shape[1] for row in rows)
        padded = [row if row.shape[1] == width else nn.functional.pad(row, (0, width - row.shape[1])) for row in rows]
        return {"observation": torch.stack(padded, dim=1), "state": torch.cat(rows, dim=1), **self._masks}

    @contextmanager
    def _own_generators(self) -> Iterator[None]:
        """VMAS keeps them on its class, where an evaluation would reseed the worlds of training."""
        self._env.vmas_random_state[:] = self._generators
        yield
        self._generators = list(self._env.vmas_random_state)

    def reset(self, worlds: Tensor, seeds: Tensor) -> dict[str, Tensor]:
        """VMAS has one generator for all worlds, and restarts either all of them or one at a time."""
        env, numbers = self._env, worlds.nonzero()[:, 0].tolist()
        with self._own_generators():
            env.seed(int(seeds[numbers[0]]))
            if len(numbers) == len(worlds):
                return self._seen(env.reset())
            for number in numbers[:-1]:
                env.reset_at(number, return_observations=False)
            return self._seen(env.reset_at(numbers[-1]))

    def step(self, actions: Tensor) -> dict[str, Tensor]:
        by_agent = [actions[:, agent, own] for agent, own in enumerate(self._own_heads)]
        with self._own_generators():
            seen, rewards, done, _ = self._env.step(by_agent)
        reward = torch.stack([one.flatten() for one in rewards], dim=1).float()
        return self._seen(seen) | {"reward": reward, "terminated": done.flatten()}
