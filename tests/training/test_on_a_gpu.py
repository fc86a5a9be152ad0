"""Training with the simulator, the collect and the gradient step on a real GPU."""

import pytest
import torch

from hmp_pl.errors import RunFailure, naming_memory_errors
from tests.helpers import differences, resume, rows, tiny_config, train, training_state
from tests.training.test_captured import JOBS, SHORT

pytestmark = pytest.mark.gpu
CASES = JOBS | {
    "recurrent": ("model=recurrent", "model.sequence_steps=4"),
    "bfloat16": ("trainer.precision=bf16-mixed",),
}


@pytest.mark.parametrize("overrides", CASES.values(), ids=CASES)
def test_a_run_is_captured_and_resumes_exactly(tmp_path, overrides):
    unbroken = train(tmp_path / "unbroken", "trainer=gpu", *SHORT, *overrides, "max_updates=10")
    broken = train(tmp_path / "broken", "trainer=gpu", *SHORT, *overrides, "max_updates=6")

    resume(broken, max_updates=10)

    last = rows(unbroken)[-1]
    assert [last[f"fast_path/{part}"] for part in ("worlds", "collect", "evaluation", "learning")] == [1] * 4
    assert differences(*(training_state(one)["state_dict"] for one in (broken, unbroken))) == []


def test_graphs_learn_what_eager_steps_and_the_cpu_do(tmp_path):
    ways = {"graphs": ["trainer=gpu"], "eager": ["trainer=gpu", "trainer.capture=false"], "cpu": []}
    runs = [
        train(tmp_path / name, *way, *SHORT, "max_updates=3", "algo.learning_rate=1e-4") for name, way in ways.items()
    ]

    for other in runs[1:]:
        for key in ("loss/value", "loss/entropy", "loss/grad_norm"):
            assert [row[key] for row in rows(runs[0])] == pytest.approx([row[key] for row in rows(other)], rel=0.05)


def test_a_run_moves_to_the_gpu_and_back(tmp_path):
    train(tmp_path, *SHORT, "max_updates=2")
    resume(tmp_path, max_updates=6, trainer=tiny_config("trainer=gpu").trainer)
    resume(tmp_path, max_updates=8, trainer=tiny_config().trainer)

    assert [row.get("fast_path/worlds") for row in rows(tmp_path)] == [None] * 2 + [1] * 4 + [None] * 2
    assert rows(tmp_path)[-1]["episodes"] == 8 * (32 // 6)


def test_a_host_environment_gets_a_captured_learner(tmp_path):
    last = rows(train(tmp_path, "trainer=gpu", "env=simple_spread", "max_updates=4"))[-1]
    assert last["fast_path/learning"] == 1


def test_too_large_a_batch_names_the_key_to_lower(tmp_path):
    torch.cuda.set_per_process_memory_fraction(2**28 / torch.cuda.get_device_properties(0).total_memory)
    try:
        with pytest.raises(RunFailure, match=r"out of memory on the GPU.*env\.num_envs"), naming_memory_errors():
            train(tmp_path, "trainer=gpu", "env.num_envs=16384", "max_updates=1")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
