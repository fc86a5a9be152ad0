"""Policies: an actor and a central critic."""

import torch

from hmp_pl import streams
from hmp_pl.config import Config, RelativeModelSettings
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.modules.networks.published import HeteNet, SharedTrunkNet
from hmp_pl.modules.networks.relative import RelativeNet


def build_policy(config: Config, spec: TeamSpec) -> Policy:
    """A new policy whose weights depend on the seed alone."""
    model, hyper_network = config.model, config.algo.hyper_network
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(streams.derive_seed(config.seed, "weights"))
        if isinstance(model, RelativeModelSettings):
            return RelativeNet(spec, model, hyper_network=hyper_network)
        return HeteNet(spec, model) if hyper_network else SharedTrunkNet(spec, model)
