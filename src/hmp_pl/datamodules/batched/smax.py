"""The maps of SMAX, from JaxMARL (Rutherford et al., 2024), against its scripted enemy."""

import functools
import json
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from hmp_pl.errors import UserError, unknown_name

# JAX would otherwise take three quarters of a GPU's memory as it starts.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

with redirect_stdout(sys.stderr):  # a banner on stdout would spoil the output of --json
    import jax
    import jax.numpy as jnp
    from jaxmarl.environments.smax import HeuristicEnemySMAX
    from jaxmarl.environments.smax.smax_env import MAP_NAME_TO_SCENARIO


def builder(name: str) -> Callable[..., "Smax"]:
    if name not in MAP_NAME_TO_SCENARIO:
        raise UserError(unknown_name("SMAX map", name, MAP_NAME_TO_SCENARIO))
    return functools.partial(Smax, name)


@functools.cache
def _compiled(name: str, kwargs: str) -> tuple[Any, Callable[..., Any], Callable[..., Any]]:
    """The game, and its `reset` and `step` for a batch. A world is its state and a key."""
    game = HeuristicEnemySMAX(scenario=MAP_NAME_TO_SCENARIO[name], **json.loads(kwargs))
    if game.action_type != "discrete":
        raise UserError("env=smax takes only discrete actions; leave out env.kwargs.action_type")

    def by_agent(values: dict[str, Any]) -> Any:
        return jnp.stack([values[agent] for agent in game.agents])

    def seen(observations: dict[str, Any], state: Any) -> dict[str, Any]:
        return {
            "observation": by_agent(observations),
            "state": observations["world_state"],
            "legal": by_agent(game.get_avail_actions(state)) > 0,
            "alive": state.state.unit_alive[: game.num_allies],
        }

    def start(seed: Any) -> Any:
        key, later = jax.random.split(jax.random.PRNGKey(seed))
        observations, state = game.reset(key)
        return (state, later), seen(observations, state)

    def step(world: Any, actions: Any) -> Any:
        key, later = jax.random.split(world[1])
        observations, state, rewards, done, _ = game.step_env(
            key, world[0], dict(zip(game.agents, actions, strict=True))
        )
        found = seen(observations, state)
        won = found["alive"].any() & ~state.state.unit_alive[game.num_allies :].any()
        # SMAX ends an episode at its time limit as at any other end.
        return ((state, later), found), {"reward": by_agent(rewards), "terminated": done["__all__"], "won": won}

    return game, jax.jit(jax.vmap(start)), jax.jit(jax.vmap(step))


@jax.jit
def _replaced(old: Any, worlds: Any, new: Any) -> Any:
    return jax.tree.map(lambda whole, part: whole.at[worlds].set(part), old, new)


class Smax:
    has_wins = True

    def __init__(self, name: str, num_envs: int, device: torch.device, **kwargs: Any) -> None:
        game, self._start, self._step = _compiled(name, json.dumps(kwargs, sort_keys=True))
        self.actions, self._device = [game.num_ally_actions], device
        # The CPU build of JAX can serve a learner on a GPU too.
        self._home = device if jax.default_backend() == "gpu" else torch.device("cpu")
        self._batch: Any = None  # the worlds, and what they show
        # Few worlds restart in a step. A fixed number of them are drawn at once, since each size is compiled anew.
        self._at_once = max(1, num_envs // 16)

    def _to_jax(self, tensor: Tensor) -> Any:
        return jax.dlpack.from_dlpack(tensor.to(self._home, torch.int32).contiguous())

    def _to_torch(self, arrays: dict[str, Any]) -> dict[str, Tensor]:
        return {name: from_dlpack(array).to(self._device) for name, array in arrays.items()}

    def reset(self, worlds: Tensor, seeds: Tensor) -> dict[str, Tensor]:
        for numbers in worlds.nonzero()[:, 0].split(self._at_once):
            numbers = numbers[torch.arange(self._at_once, device=numbers.device) % len(numbers)]
            new = self._start(self._to_jax(seeds[numbers]))
            if self._batch is None:
                self._batch = jax.tree.map(lambda part: part[:1].repeat(len(worlds), axis=0), new)
            self._batch = _replaced(self._batch, self._to_jax(numbers), new)
        return self._to_torch(self._batch[1])

    def step(self, actions: Tensor) -> dict[str, Tensor]:
        self._batch, outcome = self._step(self._batch[0], self._to_jax(actions[..., 0]))
        return self._to_torch(self._batch[1] | outcome)
