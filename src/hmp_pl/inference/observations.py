"""Checks an observation that a user hands in, since networks and their kernels take its layout on trust."""

import numpy as np

from hmp_pl.envs.legal import by_head
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.errors import UserError


def block_axes(spec: TeamSpec) -> dict[str, dict[str, int]]:
    """The names and sizes of each block's axes, after that of the worlds."""
    agents = {"agents": spec.num_agents}
    axes = {
        "entities": {"rows": spec.num_rows, "entity features": spec.num_features},
        "views": agents | {"slots": spec.num_slots},
        "own": agents | {"own features": spec.num_own_features},
        "state": {"state features": spec.num_state_features},
        "legal": agents | {"actions": sum(spec.head_sizes)},
        "alive": agents,
        "waiting": agents,
    }
    if spec.grid_shape:
        axes["grid"] = agents | dict(zip(("grid channels", "grid rows", "grid columns"), spec.grid_shape, strict=True))
    return axes


def _differences(blocks: dict[str, Array], spec: TeamSpec) -> list[str]:
    expected = block_axes(spec)
    found = [f"no {name}" for name in expected if name not in blocks and name != "waiting"]
    for name, block in blocks.items():
        if name not in expected:
            found.append(f"a {name}")
        elif block.ndim != 1 + len(axes := expected[name]):
            found.append(f"{name} of shape {block.shape} instead of [{', '.join(['worlds', *axes])}]")
        else:
            sizes = zip(block.shape[1:], axes.items(), strict=True)
            found += [f"{size} {axis} instead of {wanted}" for size, (axis, wanted) in sizes if size != wanted]
    return list(dict.fromkeys(found))


def _typed(name: str, block: Array) -> Array:
    dtype: type = {"views": np.int16, "legal": np.bool_, "alive": np.bool_, "waiting": np.bool_}.get(name, np.float32)
    is_image = name == "grid" and block.dtype == np.uint8
    return np.require(block, np.uint8 if is_image else dtype, ["C_CONTIGUOUS", "WRITEABLE"])


def checked(observation: object, spec: TeamSpec, seat: str) -> Observation[Array]:
    """With the types that an environment gives, and without memory. `seat` names the team and its task."""
    if not isinstance(observation, Observation):
        raise UserError(f"a policy takes what env.observe(team) returns, not a {type(observation).__name__}")
    blocks = {name: np.asarray(block) for name, block in observation.blocks.items() if name != "memory"}
    if differences := _differences(blocks, spec):
        raise UserError(
            f"this policy plays {seat}, and the observation is of another team or task: it has "
            f"{', '.join(differences)}; policy.make_env() opens the policy's own task"
        )
    if len(counts := {len(block) for block in blocks.values()}) > 1:
        raise UserError(f"the observation's blocks hold different numbers of worlds: {sorted(counts)}")
    if (last := blocks["views"].max(initial=-1)) >= spec.num_rows:
        raise UserError(f"observation.views names row {last}, and there are only {spec.num_rows} rows, counted from 0")
    typed = Observation(**{name: _typed(name, block) for name, block in blocks.items()})
    for head, legal in enumerate(by_head(typed.legal, spec)):
        for world, agent in np.argwhere(typed.to_act & ~legal.any(axis=2)):
            raise UserError(f"observation.legal leaves agent {agent} of world {world} no action in head {head}")
    return typed
