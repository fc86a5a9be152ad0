"""Optional dependencies."""

from importlib.util import find_spec

from hmp_pl.errors import UserError


def has_plots() -> bool:
    return all(find_spec(name) is not None for name in ("matplotlib", "PIL"))


def missing_extra(purpose: str, extra: str) -> str:
    return f"{purpose} needs the {extra} extra; in the hmp_pl checkout, run pip install -e '.[{extra}]'"


def require_plots(purpose: str) -> None:
    if not has_plots():
        raise UserError(missing_extra(purpose, "plots"))


def require_tensorboard() -> None:
    if find_spec("tensorboard") is None:
        raise UserError(missing_extra("logger=tensorboard", "tensorboard"))


def require_ray() -> None:
    if find_spec("ray") is None:
        raise UserError(missing_extra("rollout=ray", "ray"))


def require_pettingzoo(purpose: str) -> None:
    if find_spec("pettingzoo") is None:
        raise UserError(missing_extra(purpose, "pettingzoo"))


def require_gymnasium() -> None:
    if find_spec("gymnasium") is None:
        raise UserError(missing_extra("env=gymnasium", "gymnasium"))


def require_onnx(purpose: str) -> None:
    if any(find_spec(name) is None for name in ("onnx", "onnxscript", "onnxruntime")):
        raise UserError(missing_extra(purpose, "onnx"))


def require_open_spiel() -> None:
    if find_spec("pyspiel") is None:
        raise UserError(missing_extra("an OpenSpiel game", "open_spiel"))


def require_cuda() -> None:
    if find_spec("cuda") is None or find_spec("cuda.bindings") is None:
        raise UserError(missing_extra("a simulator on the GPU", "cuda"))
