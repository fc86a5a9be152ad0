import pytest
import torch
from pytorch_lightning import Callback
from torch import nn

from hmp_pl.api import load_policy
from hmp_pl.callbacks import evaluation
from hmp_pl.modules.averaging import RunningAverage
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.job import run_job
from tests.helpers import differences, load, tiny_config, train


def part(folder, prefix):
    return {name.removeprefix(prefix): one for name, one in load(folder)["state_dict"].items() if prefix in name}


@pytest.mark.parametrize(("share", "means"), [(1, [3, 4.5, 7]), (0.5, [3, 5, 8.5])])
def test_a_share_of_one_is_the_plain_mean_and_less_favours_the_newest(share, means):
    layer = nn.BatchNorm1d(1)
    average, found = RunningAverage(layer), []
    for value in (3, 6, 12):
        layer.weight.data.fill_(value)
        layer.running_mean.fill_(value)
        average.take_in(layer, share)
        found.append(average.actor.weight.item())

    assert found == pytest.approx(means)
    assert average.actor.running_mean.item() == 12


def test_the_average_is_evaluated_kept_loaded_and_started_from(tmp_path, monkeypatch):
    biases, evaluated, plan_with_frontiers = [], [], evaluation.plan_with_frontiers

    class Watcher(Callback):
        def on_train_epoch_end(self, trainer, module):
            biases.append(module.learners[0].actor.mix.bias.detach().clone())

    def noting(*arguments, **options):
        (player,) = (plan := plan_with_frontiers(*arguments, **options)).teams[0].players.values()
        evaluated.append(player.actor.mix.bias.detach().clone())
        return plan

    monkeypatch.setattr(evaluation, "plan_with_frontiers", noting)
    given = ("algo.average_share=1", "opponent=self_play", "opponent.snapshot_every_env_steps=384", "max_updates=3")
    run_job(tiny_config(*given), RunFolder(folder := tmp_path / "run"), callbacks=[Watcher()])

    mean, store = torch.stack(biases).mean(dim=0), load(folder)["callbacks"]["actors"]
    snapshot = store["actors"][max(store["held"]["pool"].values())]["weights"]
    assert not torch.allclose(mean, biases[-1], atol=1e-4)
    for bias in (evaluated[-1], snapshot["mix.bias"], load_policy(folder).actor.mix.bias):
        torch.testing.assert_close(bias, mean)
    for share in (0, 0.1):
        frozen = ("algo.learning_rate=1e-30", "max_updates=1", f"algo.average_share={share}")
        started = train(tmp_path / str(share), f"init_from={folder}", *frozen)
        assert not differences(dict(load_policy(started).actor.state_dict()), part(folder, "teams.0.average.actor."))


def test_averaging_leaves_learning_against_a_script_as_it_is(tmp_path):
    runs = (train(tmp_path / one, "league=none", "max_updates=3", f"algo.average_share={one}") for one in ("0", "1"))

    assert differences(*(part(folder, "teams.0.policy.") for folder in runs)) == []


@pytest.mark.parametrize(("last_split_share", "count"), [(0.25, 2), (0.01, 4)])
def test_a_split_of_the_division_tree_restarts_the_average(tmp_path, last_split_share, count):
    model = ("model=division_tree", f"model.last_split_share={last_split_share}", "algo.average_share=1")
    horizon = 10 * tiny_config().env_steps_per_update
    average = part(train(tmp_path, *model, f"horizon_env_steps={horizon}", "max_updates=5"), "teams.0.average.")

    assert (average["actor.level"], average["count"]) == (4, count)
