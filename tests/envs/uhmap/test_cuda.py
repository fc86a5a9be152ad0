"""The simulator on CUDA: what can be shown without a GPU, and then what needs one."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.scripts import SCRIPT_NUMBERS
from hmp_pl.envs.uhmap.step import STEP, Work, play
from hmp_pl.errors import UserError
from tests.envs.uhmap.comparing import assert_no_spills, first_difference, first_difference_in_a_brawl
from tests.envs.uhmap.recordings import CASES
from tests.envs.uhmap.tasks import task_settings
from tests.helpers import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="NVIDIA's tools are tested on Linux")

WITH_A_STAND_IN = """
import ctypes
import numpy as np, pytest
from hmp_pl.compiler import cpu
from hmp_pl.envs.uhmap.step import play
from tests.envs.uhmap.comparing import first_difference
from tests.envs.uhmap.recordings import CASES, open_case

driver, (address, loader) = ctypes.CDLL("libcuda.so.1"), cpu.load(play, cpu.this_machine())
ctypes.c_void_p.in_dll(driver, "cpu_run").value = address
for name in ("varied units", "uhmap_flag_capture actions"):
    assert first_difference(CASES[name], "cuda", num_envs=3, steps=60) is None
env = open_case(CASES["sight"], 2, seed=0, device="cuda:0")
env.engine.device.stream = 0x5000
env.observe(0)
assert ctypes.c_void_p.in_dll(driver, "last_stream").value == 0x5000
with pytest.raises(ValueError, match="ordinary memory"):
    env.games.new_sheets(np.zeros)
"""


@pytest.fixture(scope="module")
def ptx():
    from hmp_pl.compiler.cuda import ptx_of

    return ptx_of(play).decode()


def test_the_kernel_assembles_with_no_spills(ptx, tmp_path):
    """For an A100. test_safe_zone.py assembles it for an H100, with a plugin's rule."""
    assert_no_spills(ptx, "sm_80", tmp_path)


def test_the_gpu_is_told_to_round_each_operation_as_a_cpu_does(ptx):
    arithmetic = set(
        re.findall(r"^\s+((?:add|sub|mul|div|rcp|sqrt|fma|mad|rsqrt|sin|cos|ex2)\.\S*f(?:32|64)\S*)", ptx, re.M)
    )

    assert {"add.rn.f32", "div.rn.f32", "sqrt.rn.f32"} <= arithmetic
    assert all(re.fullmatch(r"(add|sub|mul|div|rcp|sqrt)\.rn\.f(32|64)", one) for one in arithmetic), arithmetic
    assert ".extern" not in ptx


def test_the_host_drives_a_stand_in_for_the_driver(ptx, tmp_path):
    subprocess.run(
        [
            "cc",
            "-shared",
            "-fPIC",
            "-Wl,-soname,libcuda.so.1",
            "-o",
            tmp_path / "libcuda.so.1",
            Path(__file__).with_name("driver.c"),
        ],
        check=True,
    )

    env = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", WITH_A_STAND_IN], cwd=ROOT, env=env, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr


def test_the_cpu_loads_nothing_of_cuda():
    program = "import sys; from tests.envs.uhmap.tasks import make_env; make_env(); print('cuda' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True).stdout == b"False\n"


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="there is a GPU")
def test_a_missing_gpu_is_named():
    with pytest.raises(UserError, match="GPU"):
        TaskEnv(task_settings(), device="cuda")


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_both_devices_play_the_same_bits(name):
    assert first_difference(CASES[name], "cuda", num_envs=5, steps=100) is None


@pytest.mark.gpu
@pytest.mark.parametrize("team_size", [5, 45, 512])
def test_both_devices_play_the_same_bits_in_a_crowded_brawl(team_size):
    assert first_difference_in_a_brawl(team_size, "cuda", num_envs=16, steps=20) is None


@pytest.mark.gpu
def test_a_captured_step_fills_torchs_tensors():
    def tensor(shape, dtype):
        return torch.from_numpy(np.zeros(shape, dtype)).cuda()

    gpu, cpu = (TaskEnv(task_settings(num_envs=64), device=name) for name in ("cuda", "cpu"))
    found, expected, graph = gpu.games.new_sheets(tensor), cpu.games.new_sheets(), torch.cuda.CUDAGraph()
    for sheets in (found, expected):
        sheets.actions[:], sheets.scripts[:, 1] = 12, SCRIPT_NUMBERS["lined_attack"]
    with torch.cuda.graph(graph):
        gpu.engine.device.stream = torch.cuda.current_stream().cuda_stream
        gpu.games.launch(STEP | Work.OBSERVE, found)

    for _ in range(100):
        graph.replay()
        cpu.games.run(STEP | Work.OBSERVE, expected)

    for name, block in found.observations[0].blocks.items():
        assert block.cpu().numpy().tobytes() == getattr(expected.observations[0], name).tobytes(), name
