"""What an actor returns when its actions are not independent draws from logits."""

from typing import Any, Protocol

from torch import Tensor

NO_RESONANCE = (
    "resonance reshapes logits, and this actor has a distribution of its own; set algo.resonance.enabled=false"
)


class Distribution(Protocol):
    """Comes from an actor's optional method `distribution(outputs, observation, acting)`.

    `outputs` [env, agent, feature] holds the actor's rows, and zeros outside `acting` [env, agent]. Actions are
    [env, agent, head]. What it gives for agents that do not act is ignored, but must be finite.
    """

    def sample(self, draws: Tensor) -> Tensor:
        """`draws` [env, agent, head] are float32 in (0, 1). With no other source of chance, play follows the seed."""

    def mode(self) -> Tensor:
        """The greedy actions."""

    def log_prob_and_entropy(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Each [env, agent]. An agent's may depend on the others' actions."""


def has_own_distribution(actor: Any) -> bool:
    # Of its class, since a layer or a tensor may have that name.
    return callable(getattr(type(actor), "distribution", None))
