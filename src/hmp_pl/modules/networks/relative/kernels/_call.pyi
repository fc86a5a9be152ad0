from collections.abc import Sequence

from torch import Tensor

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.modules.networks.relative.kernels.tables import Tables
from hmp_pl.tensors.records import Context

VARIANTS: tuple[str, ...]
WIDTH_STEP: int

def orthogonalise(variant: str, threads: int, matrices: Sequence[Array]) -> list[Array]: ...

class PackedWeights:
    def __init__(self, variant: str, tables: Tables, weights: Sequence[Tensor], has_hyper_network: bool) -> None: ...
    def logits(
        self, threads: int, observation: Observation[Array], table: Array, index: Array, samples: Array
    ) -> Array: ...

class Features:
    def __init__(self, variant: str, tables: Tables, num_features: int, observation: Observation[Tensor]) -> None: ...
    def sightings(self, views: Tensor, samples: Tensor) -> dict[str, Tensor | tuple[Tensor, Tensor]]: ...
    def units(self, alive: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]: ...

class Call:
    def __init__(
        self,
        variant: str,
        tables: Tables,
        weights: Sequence[Tensor],
        has_hyper_network: bool,
        observation: Observation[Tensor],
        context: Context,
        samples: Tensor | None,
    ) -> None: ...
    def forward(self, threads: int, learns: bool) -> Tensor: ...
    def backward(self, threads: int, d_output: Tensor) -> list[Tensor]: ...
