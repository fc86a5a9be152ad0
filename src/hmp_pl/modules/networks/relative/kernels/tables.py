"""What the kernels need to know of a network, its weights aside."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.relative.features import RelativeFeatures


class Tables:
    """The one-hot tables of `RelativeFeatures` as indices, and the shapes of the layers."""

    def __init__(self, spec: TeamSpec, features: RelativeFeatures, layers: Sequence[nn.Linear]) -> None:
        def indices(one_hot: Tensor) -> Tensor:
            return one_hot.argmax(dim=1).int()

        assert spec.geometry is not None
        self.spec, self.num_classes, self.num_groups = spec, features.num_classes, features.num_groups
        self.num_roles, (self.num_units, self.num_unit_roles) = features.row_roles.shape[1], features.unit_roles.shape
        self.row_roles, self.agent_types = indices(features.row_roles), indices(features.agent_types)
        self.action_classes, self.directions = indices(features.action_classes), features.directions.clone()
        self.slot_groups = torch.tensor(spec.geometry.slot_groups).int()
        self.target_rows = features.target_rows.int()
        self.shapes = [layer.weight.shape for layer in layers]
