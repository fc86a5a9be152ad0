"""The NEON builds of the C kernels, cross-compiled and run under qemu, against what this machine computes."""

import functools
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from hmp_pl.modules.networks.relative.kernels import _call, passes
from tests.modules.networks.test_compiled import CASES, assert_alike, case

COMPILER = shlex.split(os.environ.get("HMP_PL_ARM_CC", "aarch64-linux-gnu-gcc"))
FLAGS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fwrapv", "-static"]  # as in a build
HERE = Path(__file__).parent
SOURCES = HERE.parents[1] / "src"

pytestmark = pytest.mark.skipif(
    not (shutil.which(COMPILER[0]) and shutil.which("qemu-aarch64") and _call.VARIANTS),
    reason=f"needs {COMPILER[0]} and qemu-aarch64",
)


def on_arm(program, arrays):
    """The arrays as the driver leaves them."""
    for name, array in arrays.items():
        np.asarray(array).tofile(program.with_name(name))
    subprocess.run(["qemu-aarch64", program], cwd=program.parent, check=True, timeout=120)
    given = {name: np.asarray(array) for name, array in arrays.items()}
    return {name: np.fromfile(program.with_name(name), one.dtype).reshape(one.shape) for name, one in given.items()}


def build(folders, driver, kernels):
    program = folders.mktemp("arm") / "driver"
    sources = [HERE / driver, SOURCES / "hmp_pl" / kernels]
    subprocess.run([*COMPILER, *FLAGS, "-I", SOURCES, *sources, "-lm", "-o", program], check=True)
    return functools.partial(on_arm, program)


@pytest.fixture(scope="module")
def run_network(tmp_path_factory):
    return build(tmp_path_factory, "network.c", "modules/networks/relative/kernels/neon.c")


@pytest.mark.parametrize("part", ["actor", "critic"])
@pytest.mark.parametrize("overrides", CASES[1:4], ids=["no_hyper_network", "other_widths", "three_teams"])
def test_the_network_gives_the_same_outputs_and_gradients(run_network, overrides, part):
    policy, _, (observation, context, acting) = case(overrides)
    network = getattr(policy, part)
    tables, weights = network.tables, [one.detach() for one in passes.weights_of(network)]
    spec, geometry, has_hyper_network = tables.spec, tables.spec.geometry, network.modulation is not None
    samples = acting.flatten().nonzero()[:, 0]
    given = (tables, weights, has_hyper_network, observation, context, samples if part == "actor" else None)
    call = _call.Call(_call.VARIANTS[0], *given)
    expected = {"output": call.forward(1, learns=True)}
    d_output = torch.randn(expected["output"].shape, generator=torch.Generator().manual_seed(0))
    expected |= {f"gradient{index}": one for index, one in enumerate(call.backward(1, d_output))}
    sizes = [
        *(spec.num_agents, tables.num_units, spec.num_rows, spec.num_features, spec.num_slots, len(tables.directions)),
        *(spec.num_own_features, spec.num_state_features, tables.num_roles, tables.num_unit_roles, tables.num_classes),
        *(tables.num_groups, geometry.position, geometry.velocity, geometry.yaw, geometry.health, geometry.present),
        *(part == "actor", has_hyper_network, len(context.table), len(weights) // 2, len(d_output)),
        *(size for one in weights[::2] for size in one.shape),
    ]

    found = run_network(
        {name: table for name, table in vars(tables).items() if isinstance(table, torch.Tensor)}
        | {name: getattr(observation, name) for name in ("entities", "own", "state", "views", "alive")}
        | {f"weights{index}": one for index, one in enumerate(weights)}
        | {name: torch.zeros_like(one) for name, one in expected.items()}
        | {"context_table": context.table, "context_index": context.index, "samples": samples, "d_output": d_output}
        | {"sizes": np.int32(sizes)}
        | {"scales": np.float32(1 / np.array([geometry.length_scale, geometry.speed_scale, geometry.health_scale]))}
    )

    assert_alike({name: torch.from_numpy(found[name]) for name in expected}, expected)
