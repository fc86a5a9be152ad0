"""The base of our actors and policies."""

from torch import nn

_GIVEN_AGENTS = frozenset({"forward", "step", "unroll", "assess", "logits"})  # the methods that may be given None


def is_ours(code: object) -> bool:
    """Whether a class or a function is part of this package."""
    return getattr(code, "__module__", "").startswith("hmp_pl.")


class FixedShapeModule(nn.Module):
    """A module that takes None for `acting`. A plugin's subclass that replaces such a method must declare so itself."""

    fixed_shapes = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        theirs = [vars(kind) for kind in cls.__mro__ if not is_ours(kind) and kind is not nn.Module]
        if any(_GIVEN_AGENTS & own.keys() and not own.get("fixed_shapes") for own in theirs):
            cls.fixed_shapes = vars(cls).get("fixed_shapes", False)
