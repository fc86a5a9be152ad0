"""What a learner made from its first weights follows those that `init_from` gives it."""

import copy

import torch
from torch import nn

from hmp_pl import api
from hmp_pl.modules.learner import learner_for
from tests.helpers import differences, load, team_spec, tiny_config, train
from tests.modules.test_plugins import _own_registries  # noqa: F401


class Anchored(api.PPO):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.anchor = copy.deepcopy(self.policy.actor).requires_grad_(False)
        self.twins = nn.ModuleList([copy.deepcopy(self.policy.critic)])
        self.norm, self.other_norm = nn.LayerNorm(4), nn.LayerNorm(4).requires_grad_(False)
        self.register_buffer("first_bias", self.policy.critic.mix.bias.detach().clone())

    def after_loading_weights(self):
        self.first_bias.copy_(self.anchor.mix.bias)


def built(*overrides):
    return learner_for(tiny_config(*overrides), team_spec())


def trained(*overrides):
    learner = built(*overrides)
    with torch.no_grad():
        for weights in learner.parameters():
            weights += torch.rand_like(weights)
    return learner


def same(first, second):
    return not differences(dict(first.state_dict()), dict(second.state_dict()))


def test_a_plugins_copy_follows_init_from_and_then_its_hook_is_called(tmp_path):
    api.register_algorithm("anchored", Anchored)
    source = train(tmp_path / "source", "max_updates=2")

    folder = train(tmp_path / "run", "algo=anchored", "max_updates=1", f"init_from={source}/checkpoints/last.ckpt")

    theirs, ours = load(source)["state_dict"], load(folder)["state_dict"]
    anchor = {name: one for name, one in ours.items() if ".anchor." in name}
    assert anchor
    assert all(one.equal(theirs[name.replace("anchor", "policy.actor")]) for name, one in anchor.items())
    assert ours["teams.0.first_bias"].equal(theirs["teams.0.policy.actor.mix.bias"])


def test_a_copy_that_has_learned_keeps_its_own_weights_and_a_lookalike_is_no_copy():
    api.register_algorithm("anchored", Anchored)
    source, learner, from_ppo = trained("algo=anchored"), built("algo=anchored"), built("algo=anchored")

    learner.start_from(source.state_dict())
    from_ppo.start_from(trained().state_dict())

    assert same(learner.anchor, source.policy.actor)
    assert same(learner.twins[0], source.twins[0])
    assert same(learner.other_norm, source.other_norm)
    assert same(from_ppo.twins[0], from_ppo.policy.critic)


def test_a_q_learners_targets_start_as_its_new_networks():
    source, learner = trained("algo=qmix"), built("algo=qmix")

    learner.start_from(source.state_dict())

    assert same(learner.target, source.policy)
    assert same(learner.target_mixer, source.mixer)
