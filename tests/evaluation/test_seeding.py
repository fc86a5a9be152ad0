"""An actor that draws from torch's own generator plays the same games whenever the seed is the same."""

import pytest
import torch

from hmp_pl import api
from hmp_pl.commands.arguments import make_contest
from hmp_pl.modules import networks
from hmp_pl.replay.contests import record_contest
from hmp_pl.runs.players import find_contestant
from tests.envs.realm.staging import train_small
from tests.helpers import train


class Noisy(api.GeneralNet):
    is_noisy = False

    def __init__(self, spec, settings, *, hyper_network):
        super().__init__(spec, settings, hyper_network=hyper_network)
        self.actor.register_forward_hook(lambda _, __, logits: logits + Noisy.is_noisy * torch.randn_like(logits))


@pytest.mark.parametrize("make_run", [train, train_small], ids=["battle", "realm"])
def test_scores_and_replays_follow_the_seed_and_leave_the_generator_alone(tmp_path, monkeypatch, make_run):
    monkeypatch.setattr(networks, "_CUSTOM", {})
    api.register_model("noisy", Noisy)
    folder = make_run(tmp_path / "run", "model=custom", "model.name=noisy", "max_updates=1")
    quiet = api.evaluate(folder, episodes=2)
    monkeypatch.setattr(Noisy, "is_noisy", True)

    def play(state):
        before = torch.manual_seed(state).get_state()
        contest = make_contest(find_contestant(str(folder)))
        ticks = 20 if make_run is train_small else None
        found = api.evaluate(folder, episodes=2), record_contest(contest, seed=0, episode=0, ticks=ticks).to_json()
        assert torch.get_rng_state().equal(before)
        return found

    first = play(1)

    assert first == play(2)
    assert first[0] != quiet
