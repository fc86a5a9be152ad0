"""Notices hooks on a network, and layers, parameters and tables that were added to it or replaced."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.modules import module as torch_module

from hmp_pl.cpu._snapshot import Snapshot

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_MEMBERS = ("_modules", "_parameters")
_GLOBAL_HOOKS = tuple(f"_global{name}" for name in _HOOKS)
_HARMLESS = frozenset(vars(nn.Module())) - {*_HOOKS, *_MEMBERS}  # such as `training`; buffers count by their values


def _state(module: nn.Module) -> dict[str, Any]:
    return {key: value.copy() if isinstance(value, dict) else value for key, value in vars(module).items()}


def _same(first: dict[str, Any], second: dict[str, Any]) -> bool:
    return first.keys() == second.keys() and all(value is second[key] for key, value in first.items())


def _difference(module: nn.Module, before: dict[str, Any]) -> str | None:
    now = vars(module)
    if any(now[key] for key in _HOOKS):
        return "has a hook"
    if not all(_same(now[key], before[key]) for key in _MEMBERS):
        return "has a new layer or parameter"
    for key in sorted(now.keys() - {*_HARMLESS, *_HOOKS, *_MEMBERS}):
        if now[key] is not before[key] if key in before else hasattr(type(module), key):
            return f"has another '{key}'"
    return None


class Structure:
    """Some modules as they were when they were added."""

    def __init__(self) -> None:
        self._modules: list[nn.Module] = []
        self._names: list[str] = []
        self._types: list[type] = []
        self._states: list[dict[str, Any]] = []
        self._snapshot: Snapshot | None = None
        self._tables: list[np.ndarray] = []
        self._bytes: list[bytes] = []

    def add(self, root: nn.Module) -> None:
        for name, module in root.named_modules(prefix=type(root).__name__):
            if module not in self._modules:
                self._modules.append(module)
                self._names.append(name)
                self._types.append(type(module))
                self._states.append(_state(module))
                self._bytes += [table.tobytes() for table in _tables_of(module)]
        self._snapshot = None  # so that the next look is a close one

    def change(self) -> str | None:
        """Runs at every call of a network, so the usual case is a comparison of addresses."""
        if any(getattr(torch_module, name) for name in _GLOBAL_HOOKS):
            return "a hook is registered for all modules"
        if not (self._snapshot and self._snapshot.is_current()):
            for name, module, kind, before in zip(self._names, self._modules, self._types, self._states, strict=True):
                if difference := _difference(module, before) if type(module) is kind else "has another class":
                    return f"{name} {difference}"
            self._note_looks()
        if list(map(np.ndarray.tobytes, self._tables)) != self._bytes:
            return "a buffer has been changed"
        return None

    def _note_looks(self) -> None:
        keys = *_HOOKS, *_MEMBERS, "_buffers"
        namespaces = [one for own in map(vars, self._modules) for one in (own, *map(own.__getitem__, keys))]
        self._snapshot = Snapshot(namespaces, instances=self._modules)
        self._tables = [table for module in self._modules for table in _tables_of(module)]


def _tables_of(module: nn.Module) -> list[np.ndarray]:
    """On a CPU they are views, which show any change that is made in place."""
    tables = (table.detach().cpu() for table in module.buffers(recurse=False) if not table.is_meta)
    return [(table.double() if table.dtype is torch.bfloat16 else table).numpy() for table in tables]
