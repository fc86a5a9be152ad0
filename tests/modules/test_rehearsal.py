"""The trial update holds the policy that learns to the one that played."""

import pytest
from torch import nn

from hmp_pl import api
from hmp_pl.runs.folder import RunFolder
from hmp_pl.training.rehearsal import rehearse
from tests.helpers import resume, rows, tiny_config, train
from tests.modules.test_plugins import _own_registries  # noqa: F401


class Actor(nn.Module):
    def __init__(self, spec, middle):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(spec.num_own_features, 16), middle, nn.Linear(16, sum(spec.head_sizes)))
        for weights in self.layers[2].parameters():  # so that its first logits show no mistake
            nn.init.zeros_(weights)

    def forward(self, observation, context, acting):
        return self.layers(observation.own[acting])


class Net(api.Policy):
    def __init__(self, spec, middle, temperature):
        super().__init__()
        self.actor, self.critic, self.temperature = (
            Actor(spec, middle),
            nn.Linear(spec.num_own_features, 1),
            temperature,
        )

    def value(self, observation, context):
        return self.critic(observation.own)[..., 0]

    def assess(self, batch):
        logits, *others = super().assess(batch)
        return logits / self.temperature, *others


def try_out(folder, *overrides):
    rehearse(tiny_config(*overrides), RunFolder(folder), num_teams=2)


@pytest.mark.parametrize(
    ("algo", "middle", "temperature", "is_refused"),
    [
        ("ppo_ma", nn.Tanh, 1, False),
        ("ppo_ma", nn.Tanh, 1.2, True),
        ("ppo_ma", nn.Dropout, 1, True),
        ("ppo_ma", lambda: nn.BatchNorm1d(16), 1, True),
        ("qmix", nn.Tanh, 1, False),
        ("qmix", nn.Tanh, 1.2, True),
        ("qmix", nn.Dropout, 1, False),
    ],
)
def test_a_network_whose_actor_disagrees_with_assess_is_refused(tmp_path, algo, middle, temperature, is_refused):
    api.register_model("net", lambda spec: Net(spec, middle(), temperature))
    overrides = f"algo={algo}", "model=custom", "model.name=net"

    if is_refused:
        with pytest.raises(api.UserError, match=r"actor and of Net.assess\(\) differ by up to"):
            try_out(tmp_path, *overrides)
    else:
        try_out(tmp_path, *overrides)


def test_a_stored_run_whose_actor_disagrees_is_resumed_with_a_warning(tmp_path, monkeypatch, capsys):
    api.register_model("net", lambda spec: Net(spec, nn.Dropout(), 1))
    with monkeypatch.context() as patch:
        patch.setattr(api.PPO, "on_policy", False)
        train(tmp_path, "algo=ppo_ma", "model=custom", "model.name=net", "max_updates=1")

    resume(tmp_path, max_updates=2)

    assert rows(tmp_path)[-1]["update"] == 2
    assert "warning: the log-probabilities of PPO's actor" in capsys.readouterr().err


def test_ppo_that_plays_another_policy_than_it_trains_is_refused_unless_it_says_so(tmp_path):
    class Hot(api.PPO):
        @property
        def actor(self):
            return lambda *inputs: self.policy.actor(*inputs) / 2

    api.register_algorithm("hot", Hot)
    with pytest.raises(api.UserError, match="Hot's actor and of RelativeNet"):
        try_out(tmp_path, "algo=hot")
    Hot.on_policy = False
    try_out(tmp_path, "algo=hot")


@pytest.mark.parametrize(
    "choice",
    [
        *(f"model={name}" for name in ("general", "recurrent", "concentration", "division_tree")),
        "experiment=published",
        "algo.sharing=type model=recurrent",
        "opponent=learner",
    ],
)
def test_our_own_networks_pass(tmp_path, choice):
    api.register_algorithm("mine", type("Mine", (api.PPO,), {}))
    try_out(tmp_path, "algo=mine", *choice.split())
