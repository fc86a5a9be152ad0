"""The learners as a GPU runs them: with fixed shapes, with no waiting, and as a graph."""

import re
import runpy
import sys
from pathlib import Path

import pytest
import torch
from pytorch_lightning.callbacks import LambdaCallback
from torch.testing import assert_close

from hmp_pl import api
from hmp_pl.api import PPO
from hmp_pl.config import algo
from hmp_pl.cpu import fast_paths
from hmp_pl.envs.protocol import ActionHead
from hmp_pl.errors import RunFailure
from hmp_pl.modules import captured_step
from tests.graphs import MLP, Traces, as_on_a_gpu, fixed_shapes
from tests.helpers import ROOT, differences, load, resume, tiny, train
from tests.modules.specs import make_spec, numbered
from tests.modules.updates import Run

pytestmark = pytest.mark.usefixtures("mlp")

RELEASED = ROOT / "tests" / "released" / "f57a240" / "plugins"
ALGORITHMS = ["hete_league", "prioritised_league", "ppo_ma", "mappo", "ippo", "happo", "iql", "vdn", "qmix", "qplex"]


def as_eager(play):
    """Plays with graphs and without, and requires the same bits. Returns why capture was refused, if it was."""
    with fixed_shapes():
        expected = play().state()
    with as_on_a_gpu():
        run = play()
    assert differences(run.state(), expected) == []
    return run.captured.capture.refusal


def named_line(refusal):
    path, number = re.match(r"(\S+):(\d+) ", refusal).groups()
    (path,) = [path] if Path(path).exists() else (ROOT / "tests").rglob(Path(path).name)
    return Path(path).read_text().splitlines()[int(number) - 1]


@pytest.fixture
def plugin(monkeypatch):
    monkeypatch.setattr(algo, "_ALGORITHMS", dict(algo.algorithms()))
    return runpy.run_path


@pytest.mark.parametrize("name", ALGORITHMS)
def test_an_update_never_waits_for_the_device(name, monkeypatch):
    """The meta device has no values to wait for. Fused Adam runs on it, but for its check of the device."""
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda *_: None)
    run = Run(f"algo={name}", device="meta").update()
    assert run.learner.notes.count("loss/grad_norm") == (8 if name == "happo" else 2)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_fixed_and_compact_shapes_give_the_same_losses(name):
    def notes():
        return Run(f"algo={name}", "algo.learning_rate=1e-9").update().learner.take_notes()

    with fixed_shapes():
        fixed = notes()
    assert fixed == pytest.approx(notes(), rel=1e-3, abs=1e-5)


@pytest.mark.parametrize(
    ("overrides", "tuned"),
    [
        ("algo.chunk_agent_steps=40", {"clip": 0.05, "gamma": 0.9, "value_weight": 2.0, "entropy": 0.1}),
        (f"algo=happo {' '.join(MLP)}", {"gae_lambda": 0.5, "step_cost": 0.1}),
        ("algo=qmix algo.optimizer=rmsprop", {"gamma": 0.5, "td_lambda": 0.3, "target_every_steps": 1}),
    ],
    ids=["hete_league", "happo", "qmix"],
)
def test_replays_follow_schedules_and_tuning_without_compiling_again(overrides, tuned):
    compilations = []

    def play():
        run = Run(*overrides.split()).update(2)
        compilations.append(Traces.compilations)
        run.tune(learning_rate=0.01, max_grad_norm=0.01, **tuned).update(2)
        run.learner.forget_optimizers(run.optimizers)
        return run.update(2)

    assert as_eager(play) is None
    assert Traces.compilations == compilations[-1]
    assert Traces.replays >= 9


def test_continuous_heads_and_arguments_are_captured_and_agree_with_compact_rows():
    heads = numbered(2), ActionHead.continuous("x", 0, 3), numbered(3, used_with=[1])
    spec = make_spec(*heads, types=(0, 0), own=2)

    def play():
        return Run("algo=ppo_ma", "model=general", "algo.learning_rate=1e-9", spec=spec).update()

    assert as_eager(play) is None
    with fixed_shapes():
        fixed = play().learner.take_notes()
    assert fixed == pytest.approx(play().learner.take_notes(), rel=1e-3, abs=1e-5)


def test_happo_moves_one_actor_at_a_time_with_fixed_shapes_too():
    with fixed_shapes():
        run = Run("algo=happo").update()
    assert {int(state["step"]) for state in run.optimizers[0].state.values()} == {2}


def test_forgotten_optimisers_are_as_new():
    run = Run().update()
    run.learner.forget_optimizers(run.optimizers)
    assert [one.state_dict() for one in run.optimizers] == [one.state_dict() for one in Run().optimizers]


class ByNumber(PPO):
    @property
    def entropy_weight(self):
        return 1 - self.horizon_share


class WithTerm(PPO):
    def losses(self, batch):
        return {"own": self.weight() * batch.mean(self.log_probs(batch)[1])}

    def weight(self):
        return self.settings.clip


class ByNewTensor(WithTerm):
    def before_update(self):
        self.factor = torch.tensor(1 - self.horizon_share)

    def weight(self):
        return self.factor


class ByBuffer(WithTerm):
    def __init__(self, *given):
        super().__init__(*given)
        self.register_buffer("factor", torch.tensor(1.0))

    def before_update(self):
        self.factor.fill_(1 - self.horizon_share)

    def weight(self):
        self.factor.mul_(0.9)  # which a comparison must not do once more, nor draw another number
        return self.factor * torch.rand(())


class ByChunks(WithTerm):
    """Nothing watches the Python values that `chunks` reads, but for the comparison."""

    def chunks(self, batch):
        return [(batch, 1 + 8 * self.horizon_share)]


def test_a_schedule_in_a_python_number_is_refused_and_its_line_named():
    assert "horizon_share" in named_line(as_eager(lambda: Run(*MLP, kind=ByNumber).update(2)))


def test_a_schedule_in_a_new_tensor_is_refused():
    assert "replaced" in as_eager(lambda: Run(*MLP, kind=ByNewTensor).update(2))


def test_a_schedule_in_a_buffer_is_captured_and_comparisons_leave_no_trace(monkeypatch):
    monkeypatch.setattr(captured_step, "_COMPARE_EVERY", 3)
    assert as_eager(lambda: Run(*MLP, kind=ByBuffer).update(3)) is None


def test_a_setting_that_a_plugin_reads_is_compiled_again_when_it_is_tuned():
    assert as_eager(lambda: Run(*MLP, kind=WithTerm).update().tune(clip=0.5).update()) is None
    assert Traces.recordings == 2


def test_settings_that_change_in_every_update_are_refused():
    def play():
        run = Run(*MLP, kind=WithTerm)
        for gamma in (0.5, 0.6, 0.7):
            run.tune(gamma=gamma).update()
        return run

    assert "every update" in as_eager(play)


def test_a_graph_that_differs_from_its_python_is_taken_back(monkeypatch):
    monkeypatch.setattr(captured_step, "_COMPARE_EVERY", 3)
    assert "another loss" in as_eager(lambda: Run(*MLP, "algo.minibatches=4", kind=ByChunks).update(2))


def test_a_backward_pass_that_cannot_be_compiled_falls_back(monkeypatch):
    def fail(_):
        raise RuntimeError("no compiler")

    def inductor(graph, _):
        def run(*inputs):
            outputs = graph(*inputs)
            for one in outputs:
                if one.requires_grad:
                    one.register_hook(fail)
            return outputs

        return run

    class Learner(WithTerm):
        pass

    def play():
        monkeypatch.setattr("tests.graphs._without_a_compiler", inductor)
        return Run(*MLP, kind=Learner).update()

    assert "no compiler" in as_eager(play)


def test_an_optimiser_that_cannot_be_captured_is_named():
    class WithAdagrad(PPO):
        def configure_optimizers(self):
            return torch.optim.Adagrad(self.parameters())

    assert "Adagrad" in as_eager(lambda: Run(kind=WithAdagrad).update())


@pytest.mark.parametrize("name", ["hete_league", "qmix"])
def test_bfloat16_is_captured_and_rounds_only_a_little(name):
    overrides = f"algo={name}", "algo.learning_rate=1e-9"
    assert as_eager(lambda: Run(*overrides, mixed=True).update()) is None
    with fixed_shapes():
        mixed, exact = (Run(*overrides, mixed=mixed).update().learner.take_notes() for mixed in (True, False))
    assert mixed["loss/grad_norm"] != exact["loss/grad_norm"]
    assert_close(mixed, exact, rtol=0.1, atol=0.02)


def test_a_loss_that_is_not_finite_is_found_when_the_notes_are_read():
    class Endless(WithTerm):
        def losses(self, batch):
            return super().losses(batch) | {"constant": torch.full((), torch.inf)}

    with fixed_shapes():
        learner = Run(kind=Endless).update().learner
    with pytest.raises(RunFailure, match="not finite"):
        learner.notes.read()


@pytest.mark.parametrize("name", ["kl_penalty", "logit_penalty", "reinforce"])
def test_a_released_plugin_runs_eagerly_and_its_line_is_named(plugin, name):
    plugin(str(RELEASED / f"{name}.py"))
    refusal = as_eager(lambda: Run(f"algo={name}").update())
    assert refusal.startswith(f"{RELEASED / name}.py:")
    assert "self.policy." in named_line(refusal)


@pytest.mark.parametrize("name", ["kl_penalty", "logit_penalty", "reinforce"])
def test_the_documented_plugins_are_captured(plugin, name, tmp_path):
    tutorial = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)[1]
    (tmp_path / "kl_penalty.py").write_text(tutorial)
    plugin(str((tmp_path if name == "kl_penalty" else ROOT / "examples") / f"{name}.py"))
    assert as_eager(lambda: Run(f"algo={name}").update()) is None


SHORT = "env.num_envs=2", "rollout.steps=4", "env.max_steps=4", "evaluation.episodes=2", "league=none"


def test_lightning_counts_replays_as_steps(tmp_path):
    with as_on_a_gpu():
        train(tmp_path, *SHORT, *MLP, "max_updates=2")
    assert fast_paths.in_use()["learning"].is_fast
    assert load(tmp_path)["global_step"] == 8


@pytest.mark.parametrize("cause", ["trainer.capture=false", "trainer.detect_anomaly=true", "on_after_backward"])
@pytest.mark.filterwarnings("ignore:Anomaly Detection")
def test_a_job_says_why_it_does_not_capture(tmp_path, cause):
    overrides = tiny(
        *SHORT, *MLP, "max_updates=1", "logger=none", f"run_dir={tmp_path}", *[f"++{cause}"] * ("=" in cause)
    )
    with as_on_a_gpu():
        api.train(overrides, callbacks=[] if "=" in cause else [LambdaCallback(on_after_backward=lambda *_: None)])
    assert cause in fast_paths.in_use()["learning"].detail


def test_a_run_that_fell_back_resumes_eagerly(tmp_path, monkeypatch):
    with as_on_a_gpu():
        with monkeypatch.context() as patch:
            patch.setattr(captured_step, "_differs", lambda *_: True)
            train(tmp_path, *SHORT, *MLP, "max_updates=1")
        resume(tmp_path, max_updates=2)
    assert "another loss" in fast_paths.in_use()["learning"].detail
