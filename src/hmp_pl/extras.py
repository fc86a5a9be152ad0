"""Optional dependencies."""

from importlib.util import find_spec

from hmp_pl.errors import UserError


def has_plots() -> bool:
    return all(find_spec(name) is not None for name in ("matplotlib", "PIL"))


def require_plots(purpose: str) -> None:
    if not has_plots():
        raise UserError(f"{purpose} needs the plots extra; in the hmp_pl checkout, run pip install '.[plots]'")


def require_pettingzoo(purpose: str) -> None:
    if find_spec("pettingzoo") is None:
        raise UserError(
            f"{purpose} needs the pettingzoo extra; in the hmp_pl checkout, run pip install '.[pettingzoo]'"
        )
