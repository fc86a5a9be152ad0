"""Made-up specs, and random observations that fit them."""

import functools
from dataclasses import replace

import torch

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import ActionHead, Geometry, TeamSpec
from hmp_pl.modules.learner import build_learner
from hmp_pl.tensors.records import Context
from tests.helpers import tiny_config

numbered = ActionHead.numbered


def make_spec(*heads, types=(0,), rows=0, features=0, slots=0, own=0, state=0, grid=None):
    names = tuple(map(str, range(max(types) + 1)))
    return TeamSpec(types, names, rows, features, slots, own, state, heads or (numbered(3),), grid_shape=grid)


AIMED = ActionHead(("wait", "a", "b"), (-1, 4, 2), ((0.0, 0.0),) * 3)
SPECS = {
    "vector": make_spec(types=(0, 0, 1), own=5, state=4),
    "board": make_spec(numbered(7), grid=(2, 6, 7)),
    "image": make_spec(grid=(3, 210, 160)),
    "everything": make_spec(
        numbered(3),
        numbered(5, points_at="slots", used_with=[1]),
        numbered(15 * 15 + 1, points_at="cells", used_with=[2]),
        AIMED,
        types=(0, 1, 0),
        rows=6,
        features=3,
        slots=4,
        own=2,
        state=1,
        grid=(2, 15, 15),
    ),
}


def random_inputs(spec, num_envs=4, memory=0, seed=0):
    """An observation in which everyone is alive and the last slot is empty, and a context."""
    generator = torch.Generator().manual_seed(seed)
    agents = (num_envs, spec.num_agents)

    def normal(*shape):
        return torch.randn(*shape, generator=generator)

    views = normal(*agents, spec.num_rows).argsort().short()
    views = torch.nn.functional.pad(views, (0, spec.num_slots - spec.num_rows), value=-2)
    views[..., -1:] = -1
    grid = normal(*agents, *spec.grid_shape) if spec.grid_shape else None
    observation = Observation(
        entities=normal(num_envs, spec.num_rows, spec.num_features),
        views=views,
        own=normal(*agents, spec.num_own_features),
        state=normal(num_envs, spec.num_state_features),
        legal=torch.ones(*agents, sum(spec.head_sizes), dtype=torch.bool),
        alive=torch.ones(agents, dtype=torch.bool),
        grid=(grid.sigmoid() * 255).byte() if spec.grid_shape and spec.grid_shape[1] > 64 else grid,
        memory=torch.zeros(*agents, memory) if memory else None,
    )
    return observation, Context(normal(1, 2 * spec.num_types), torch.zeros(agents, dtype=torch.long))


@functools.cache
def _settings(model):
    return tiny_config(f"model={model}").model


def network(model, spec, **changes):
    """With every weight shaken, so that each matters."""
    policy = build_learner(tiny_config().algo, _settings(model).model_copy(update=changes), spec).policy
    generator = torch.Generator().manual_seed(0)
    for weights in policy.parameters():
        weights.data += 0.05 * torch.randn(weights.shape, generator=generator)
    return policy


def with_geometry(*heads, allies, enemies=(), objects=0, slots=(3, 2)):
    """`enemies` gives the size of each other team. The columns are position, velocity, yaw, health and presence."""
    sides = (0,) * allies + (1,) * sum(enemies) + (2,) * objects
    kinds = (0,) * allies + tuple(team for team, size in enumerate(enemies) for _ in range(size)) + (9,) * objects
    groups = (0,) + (1,) * (slots[0] - 1) + (2,) * slots[1] + (3,) * objects
    spec = make_spec(*heads, types=(0,) * allies, rows=len(sides), features=9, slots=len(groups), own=heads[0].size)
    return replace(spec, geometry=Geometry(0, 3, 6, 7, 8, 1.0, 1.0, 100.0, sides, kinds, groups))
