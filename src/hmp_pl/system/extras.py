"""Optional dependencies."""

from importlib.util import find_spec

from hmp_pl.errors import UserError

# The modules of each extra that is not named after its only one.
_MODULES = {
    "plots": ("matplotlib", "PIL"),
    "onnx": ("onnx", "onnxscript", "onnxruntime"),
    "open_spiel": ("pyspiel",),
    "smax": ("jaxmarl",),
    "cuda": ("cuda", "cuda.bindings"),
}


def has_extra(extra: str) -> bool:
    return all(find_spec(name) is not None for name in _MODULES.get(extra, (extra,)))


def missing_extra(purpose: str, extra: str) -> str:
    return f"{purpose} needs the {extra} extra; in the hmp_pl checkout, run pip install -e '.[{extra}]'"


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise UserError(missing_extra(purpose, extra))
