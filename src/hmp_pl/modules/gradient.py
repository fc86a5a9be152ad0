"""What the first half of a gradient step finds, and the check of the terms that it starts from."""

from dataclasses import dataclass

from torch import Tensor

from hmp_pl.errors import UserError


@dataclass(frozen=True)
class Gradient:
    parts: list[Tensor | None]  # one for each of the parameters
    norm: Tensor  # before clipping, and the same in every rank
    terms: list[Tensor]  # of the loss
    names: list[str]  # of all that was noted, the terms too
    noted: Tensor  # [name]


def check_terms(terms: dict[str, Tensor], learner: type) -> None:
    method = f"{learner.__name__}.losses()"
    if not isinstance(terms, dict) or not terms:
        raise UserError(f"{method} should return a dict of named terms, got {type(terms).__name__}")
    for name, term in terms.items():
        if not isinstance(term, Tensor) or term.dim():
            found = f"has shape {list(term.shape)}" if isinstance(term, Tensor) else f"is a {type(term).__name__}"
            raise UserError(
                f"the term '{name}' of {method} {found}; it should be a tensor of one number, as from .mean()"
            )
    if not any(term.requires_grad for term in terms.values()):
        raise UserError(f"no term of {method} has a gradient; compute them from self.policy, outside no_grad")
