from torch import Tensor

def clip(gradients: list[Tensor], max_norm: float, /) -> float: ...
def update(
    weights: Tensor,
    gradient: Tensor,
    state: dict[str, Tensor],
    rate: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    /,
) -> None: ...
