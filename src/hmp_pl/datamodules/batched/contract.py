"""What a batched environment must declare and return. A breach gets one line that names it."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import torch
from torch import Tensor

from hmp_pl.envs.protocol import ActionHead
from hmp_pl.errors import UserError, unknown_name

# Each key's type and axes. An axis gets its size from the first tensor that has it.
SEEN = {
    "observation": (torch.float32, ("env", "agent", "feature")),
    "state": (torch.float32, ("env", "state feature")),
    "legal": (torch.bool, ("env", "agent", "action")),
    "alive": (torch.bool, ("env", "agent")),
}
_OUTCOME = {
    "reward": (torch.float32, ("env", "agent")),
    "terminated": (torch.bool, ("env",)),
    "truncated": (torch.bool, ("env",)),
    "won": (torch.bool, ("env",)),
}


def _head(number: int, given: Any) -> ActionHead | None:
    match given:
        case Integral() if int(given) > 0:
            return ActionHead.numbered(int(given))
        case [Real() as low, Real() as high] if low < high:
            return ActionHead.continuous(str(number), float(low), float(high))
    return None


class Contract:
    def __init__(self, name: str, source: Any, num_envs: int, device: torch.device) -> None:
        self._name, self._source, self._device = name, source, device
        actions = getattr(source, "actions", None)
        heads = [_head(*one) for one in enumerate(actions)] if isinstance(actions, Sequence) else []
        if not heads or not all(heads):
            raise UserError(
                f"{name}.actions should list each head's number of actions, or its (low, high), "
                f"as in [5] or [(-1, 1), (-1, 1)]; got {actions!r:.60}"
            )
        self.heads = tuple(filter(None, heads))
        self.has_wins = bool(getattr(source, "has_wins", False))
        self.sizes = {"env": num_envs, "action": sum(head.size for head in self.heads)}
        self._seen: set[str] | None = None  # the keys of the first reset, which every later call must have too

    def by_agent(self, attribute: str, default: str) -> list[str]:
        given = getattr(self._source, attribute, [default] * self.sizes["agent"])
        if isinstance(given, str) or not isinstance(given, Sequence) or len(given) != self.sizes["agent"]:
            raise UserError(
                f"{self._name}.{attribute} should have an entry for each of its {self.sizes['agent']} agents, "
                f"got {given!r:.60}"
            )
        return list(map(str, given))

    def of_reset(self, given: Any) -> Mapping[str, Tensor]:
        self._check(given, "reset", SEEN, self._seen or {"observation"})
        self._seen = self._seen or set(given)
        return given

    def of_step(self, given: Any) -> Mapping[str, Tensor]:
        assert self._seen is not None
        required = {*self._seen, "reward", "terminated", *["won"] * self.has_wins}
        self._check(given, "step", SEEN | _OUTCOME, required)
        if "won" in given and not self.has_wins:
            raise UserError(f"{self._name}.step() returns 'won', which counts only with has_wins = True")
        return given

    def _check(self, given: Any, method: str, allowed: Mapping[str, Any], required: set[str]) -> None:
        call = f"{self._name}.{method}()"
        if not isinstance(given, Mapping):
            raise UserError(f"{call} should return a dict of tensors, got a {type(given).__name__}")
        for key in given.keys() - allowed.keys():
            raise UserError(f"{call} returned an {unknown_name('key', str(key), allowed)}")
        if missing := required - given.keys():
            raise UserError(f"{call} should also return {', '.join(map(repr, sorted(missing)))}")
        if self._seen and (late := given.keys() & SEEN.keys() - self._seen):
            raise UserError(f"{call} returned '{min(late)}', which the first reset did not")
        for key, (dtype, axes) in allowed.items():
            if key in given and (problem := self._problem(given[key], dtype, axes)):
                raise UserError(f"'{key}' from {call} should {problem}")
        if "legal" in given:
            heads = given["legal"].split([head.size for head in self.heads], dim=2)
            if (~torch.stack([head.any(dim=2) for head in heads]) & given.get("alive", True)).any():
                raise UserError(f"'legal' from {call} allows a living agent nothing in some head")

    def _problem(self, value: Any, dtype: torch.dtype, axes: Sequence[str]) -> str | None:
        if not isinstance(value, Tensor):
            return f"be a torch tensor, got a {type(value).__name__}"
        if value.dim() == len(axes):
            self.sizes = dict(zip(axes, value.shape, strict=True)) | self.sizes
        if list(value.shape) != (wanted := [self.sizes.get(axis, "any") for axis in axes]):
            return f"have the shape [{', '.join(axes)}] = [{', '.join(map(str, wanted))}], got {list(value.shape)}"
        if value.dtype != dtype:
            return f"have the dtype {dtype}, got {value.dtype}"
        if value.device != self._device:
            return f"be on the device {self._device}, got {value.device}"
        # A sum is far quicker than a test of each number.
        return "be finite, got NaN or infinity" if dtype.is_floating_point and not value.sum().isfinite() else None
