"""Lightning and Hydra as their users know them, from the command line and from Python."""

import csv
import os
import signal

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback
from pytorch_lightning.callbacks import EarlyStopping, LearningRateMonitor, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hmp_pl.api import UserError, evaluate, train
from hmp_pl.commands.composition import load_config
from tests.commands.test_trust import as_somebody_else, printed_command
from tests.helpers import TRAIN, differences, load, rows, run, tiny, training_state
from tests.wandb_files import wandb_runs


def quiet(folder, *overrides):
    return tiny("logger=none", f"run_dir={folder}", "evaluation.every_env_steps=256", *overrides)


def read_csv(file):
    with file.open() as lines:
        return list(csv.DictReader(lines))


def test_early_stopping_counts_its_patience_in_evaluations(tmp_path):
    result = train(quiet(tmp_path), callbacks=[EarlyStopping("eval/win_rate", min_delta=2, patience=2, mode="max")])

    assert (result.updates, result.spent_budgets, load(tmp_path)["hmp_pl"]["update"]) == (6, [], 6)
    assert result.scores["eval/win_rate"] == rows(tmp_path)[-1]["eval/win_rate"]


def test_a_run_stopped_between_evaluations_ends_with_one_and_resumes_exactly(tmp_path):
    stopping = EarlyStopping("loss/value", min_delta=9, patience=2)
    result = train(quiet(tmp_path / "broken"), callbacks=[stopping])
    assert (result.updates, "eval/win_rate" in result.metrics[-1]) == (3, True)

    train([f"resume={result.folder}", "max_updates=5"])
    train(quiet(tmp_path / "unbroken", "max_updates=5"))

    assert differences(*(load(tmp_path / name)["state_dict"] for name in ("broken", "unbroken"))) == []


def test_stock_callbacks_and_loggers_work_and_a_users_metric_reaches_the_file(tmp_path):
    class Counting(Callback):
        backwards = 0

        def on_after_backward(self, trainer, module):
            self.backwards += 1

        def on_train_epoch_end(self, trainer, module):
            module.log("mine/backwards", float(self.backwards))

    keeper = ModelCheckpoint(tmp_path / "kept", filename="top", monitor="loss/value")
    callbacks = [Counting(), LearningRateMonitor("epoch"), keeper]
    result = train(quiet(tmp_path / "run", "max_updates=2"), callbacks=callbacks, loggers=[CSVLogger(tmp_path, "log")])

    logged = read_csv(tmp_path / "log" / "version_0" / "metrics.csv")
    assert [row["mine/backwards"] for row in result.metrics] == [2, 4]
    assert [float(row["lr-Adam"]) for row in logged if row["lr-Adam"]] == pytest.approx(
        [row["schedule/learning_rate"] for row in result.metrics]
    )
    assert evaluate(keeper.best_model_path, episodes=1)["episodes"] == 1


def test_the_file_holds_a_logged_value_as_the_loggers_get_it(tmp_path):
    class Noting(Callback):
        def on_train_batch_end(self, trainer, module, outputs, batch, index):
            for way in ("mean", "max", "sum"):
                module.log(f"mine/{way}", 3 - index, on_step=False, on_epoch=True, batch_size=1, reduce_fx=way)

        def on_train_epoch_end(self, trainer, module):
            module.log_dict({"mine/numpy": np.float32(2), "mine/count": 2**24 + 1, "mine/tensor": torch.ones(1)})

    line = quiet(tmp_path / "run", "max_updates=2")
    result = train(line, callbacks=[Noting()], loggers=[CSVLogger(tmp_path, "log")])

    expected = {"mean": 2.5, "max": 3, "sum": 5, "numpy": 2, "count": 2**24 + 1, "tensor": 1}
    logged = [row for row in read_csv(tmp_path / "log" / "version_0" / "metrics.csv") if row["mine/mean"]]
    for row in (*result.metrics, *logged):
        assert {name: float(row[f"mine/{name}"]) for name in expected} == expected
    assert [int(row["step"]) for row in logged] == [128, 256]


@pytest.mark.parametrize(("typo", "meant"), [("eval/retrun", "eval/return"), ("loss/valu", "loss/value")])
def test_a_model_checkpoint_that_monitors_a_typo_is_reported_once(tmp_path, capsys, typo, meant):
    keepers = [ModelCheckpoint(tmp_path / name, monitor=name) for name in (typo, meant)]
    train(quiet(tmp_path / "run", "max_updates=4"), callbacks=keepers)

    (line,) = (line for line in capsys.readouterr().err.splitlines() if "ModelCheckpoint" in line)
    assert f"'{typo}'" in line
    assert f"did you mean '{meant}'" in line


def test_lightning_warns_of_what_the_user_did_and_of_nothing_else(tmp_path, monkeypatch):
    (tmp_path / "srun").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept" / "earlier.ckpt").touch()
    keeper = ModelCheckpoint(tmp_path / "kept", monitor="eval/return")

    with pytest.warns(UserWarning, match="exists and is not empty") as caught:
        train(quiet(tmp_path / "run", "max_updates=2"), callbacks=[keeper])

    assert len(caught) == 1


def test_two_jobs_in_one_process_are_alike_and_leave_it_as_it_was(tmp_path):
    before = torch.get_rng_state(), signal.getsignal(signal.SIGINT), torch.get_num_threads()

    first, second = (train(tiny("max_updates=2", "threads=2", f"run_dir={tmp_path / name}")).folder for name in "ab")

    assert differences(training_state(first), training_state(second)) == []
    assert wandb_runs(first)[0].id != wandb_runs(second)[0].id
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (signal.getsignal(signal.SIGINT), torch.get_num_threads()) == before[1:]


def test_ctrl_c_saves_and_is_then_raised(tmp_path):
    class Interrupting(Callback):
        def on_train_batch_end(self, trainer, module, outputs, batch, index):
            if (trainer.current_epoch, index) == (2, 0):
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(quiet(tmp_path), callbacks=[Interrupting()])
    assert load(tmp_path)["hmp_pl"]["update"] == 3
    assert "eval/win_rate" not in rows(tmp_path)[-1]

    lowered = train([f"resume={tmp_path}", "max_updates=3"])

    assert lowered.scores["eval/return"] == rows(tmp_path)[2]["eval/return"]


def test_several_loggers_get_the_same_rows_against_env_steps(tmp_path):
    line = tiny("logger=[csv,tensorboard,wandb]", "callbacks=learning_rate_monitor", "max_updates=2", "run_dir=run")
    for arguments in (line, ["resume=run", "max_updates=3"]):
        done = run([*TRAIN, *arguments], tmp_path)
        assert (done.returncode, "pytorch_lightning" in done.stderr) == (0, False), done.stderr

    folder = tmp_path / "run"
    expected = [(row["env_steps"], pytest.approx(row["loss/value"])) for row in rows(folder)]
    in_csv = [row for file in sorted(folder.glob("csv/*/metrics.csv")) for row in read_csv(file) if row["loss/value"]]
    in_wandb = [row for piece in wandb_runs(folder) for row in piece.history if "loss/value" in row]
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [(int(row["step"]), float(row["loss/value"])) for row in in_csv] == expected
    assert [(row["env_steps"], row["loss/value"]) for row in in_wandb] == expected
    assert [(event.step, event.value) for event in events.Scalars("loss/value")] == expected
    rates = [(row["env_steps"], pytest.approx(row["schedule/learning_rate"])) for row in rows(folder)]
    assert [(event.step, event.value) for event in events.Scalars("lr-Adam")] == rates
    in_wandb = [row for piece in wandb_runs(folder) for row in piece.history if "lr-Adam" in row]
    assert [(row["env_steps"], row["lr-Adam"]) for row in in_wandb] == rates


def test_a_target_in_somebody_elses_run_is_built_only_once_allowed(tmp_path):
    callback = "callbacks.clock._target_=pytorch_lightning.callbacks.Timer"
    assert run([*TRAIN, *quiet("run", "callbacks=early_stopping", callback, "max_updates=1")], tmp_path).returncode == 0

    def resume(*more, env=None):
        return run([*TRAIN, "resume=run", *more], tmp_path, env=env or as_somebody_else(tmp_path))

    refused = resume("max_updates=2")
    assert printed_command(refused)[-3:] == [
        "max_updates=2",
        "--allow",
        'callbacks.clock={"_target_": "pytorch_lightning.callbacks.Timer"}',
    ]
    assert run([*TRAIN, "resume=run", "max_updates=2"], tmp_path).returncode == 0
    assert resume("max_updates=3", "callbacks=none").returncode == 0


def test_the_debug_overlays_run_and_the_profiler_reports(tmp_path):
    done = run([*TRAIN, *tiny("debug=profiler", "max_updates=2", "run_dir=run")], tmp_path)

    assert "run_training_batch" in done.stdout + done.stderr
    assert not (tmp_path / "run" / "wandb").exists()
    assert [load_config([f"debug={name}"]).max_updates for name in ("default", "fdr")] == [5, 3]


class Hoarding(Callback):
    def state_dict(self):
        return {"seen": np.zeros(2)}


@pytest.mark.parametrize(
    ("overrides", "callbacks", "message"),
    [
        (["+trainer.max_epochs=3"], [], "in place of trainer.max_epochs, use max_updates"),
        (["trainer.profilr=simple"], [], "did you mean 'trainer.profiler'"),
        (["+logger.projct=a"], [], "did you mean 'logger.project'"),
        (["callbacks.mine.patience=1"], [], "callbacks.mine: should have a _target_"),
        (["callbacks.mine._target_=no.such.Thing"], [], "callbacks.mine cannot be built"),
        (["callbacks.mine._target_=builtins.dict"], [], "should be a pytorch_lightning Callback"),
        (["trainer=ddp"], [Callback()], "name them in the config"),
        ([], [Hoarding()], "the state of Hoarding may hold only"),
        ([], [EarlyStopping("eval/winrate")], "did you mean 'eval/win_rate'"),
        ([], [LearningRateMonitor()], "has no logger"),
    ],
)
def test_a_mistake_is_named(tmp_path, overrides, callbacks, message):
    with pytest.raises(UserError, match=message):
        train(quiet(tmp_path, *overrides), callbacks=callbacks)


@pytest.mark.skipif(torch.cuda.is_available() or torch.backends.mps.is_available(), reason="there is a GPU")
def test_trainer_gpu_without_one_is_refused(tmp_path):
    with pytest.raises(UserError, match="accelerator=gpu is not available"):
        train(quiet(tmp_path, "trainer=gpu"))


def test_a_run_that_a_callback_ended_stays_ended_when_its_line_is_repeated(tmp_path):
    line = quiet(tmp_path, "resume=auto", "callbacks=early_stopping", "callbacks.early_stopping.min_delta=9")
    assert [train([*line, "callbacks.early_stopping.patience=1"]).updates for _ in range(2)] == [4, 4]


def test_a_model_checkpoint_sees_no_stale_score_and_has_its_own_buffer(tmp_path):
    keeper = ModelCheckpoint(tmp_path / "kept", filename="{epoch}", monitor="eval/return", save_top_k=9)
    train(quiet(tmp_path / "run", "algo=iql", "max_updates=4"), callbacks=[keeper])

    files = sorted((tmp_path / "kept").iterdir())
    assert [file.stem for file in files] == ["epoch=1", "epoch=3"]
    assert torch.load(files[0])["callbacks"]["buffers"]["listed"] == [[0, 0, 1], [0, 0, 2]]
