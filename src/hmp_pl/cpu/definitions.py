"""Notices changes to the Python code that a kernel was written from.

Comparing results cannot find an edit that is slight, or that only matters later. So a kernel also keeps a digest of
that code, and steps aside when the source differs from it or a name in it has been patched.
"""

import ast
import hashlib
import inspect
import operator
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from hmp_pl.cpu._snapshot import Snapshot

_REMARKS = ("annotation", "returns", "type_comment", "kind", "ctx")
_CODE = operator.attrgetter("__code__")
_Named = ast.FunctionDef | ast.ClassDef
_Import = ast.Import | ast.ImportFrom


def _meaning(node: object) -> object:
    """A syntax tree without docstrings and annotations, the same in every version of Python."""
    if isinstance(node, list):
        return [_meaning(one) for one in node if not _is_docstring(one)]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _meaning(value) for name, value in ast.iter_fields(node) if name not in _REMARKS}
    return type(node).__name__, sorted((name, value) for name, value in fields.items() if value not in (None, []))


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _names_in(node: object) -> set[str]:
    """The names that some code uses or defines, outside its annotations."""
    if isinstance(node, list):
        return set().union(*map(_names_in, node))
    if not isinstance(node, ast.AST):
        return set()
    own = {node.id} if isinstance(node, ast.Name) else {node.name} if isinstance(node, _Named) else set()
    return own | _names_in([value for name, value in ast.iter_fields(node) if name not in _REMARKS])


def digest_of(source: str, only: Sequence[str] | None = None) -> str:
    """`only` names the functions and classes that count, if not all do.

    Whatever gives a meaning to a name in them counts too: an import, or another function or class of the module.
    """
    body, names, count = ast.parse(source).body, set(only or ()), -1
    while count < len(names):
        count = len(names)
        body_in_use = [one for one in body if not only or not isinstance(one, _Named) or one.name in names]
        names |= _names_in(body_in_use)
    names.add("*")
    for one in body_in_use:
        if isinstance(one, _Import):
            one.names = [alias for alias in one.names if (alias.asname or alias.name.partition(".")[0]) in names]
    counted = [one for one in body_in_use if not isinstance(one, _Import) or one.names]
    return hashlib.sha256(ascii(_meaning(counted)).encode()).hexdigest()[:12]


class Definition:
    def __init__(
        self,
        digests: Mapping[str, str],
        *,
        only: Mapping[str, Sequence[str]] | None = None,
        also: Mapping[Any, Sequence[str]] | None = None,
    ) -> None:
        """`digests` are by module, and `only` narrows some to a few names. `also` names what they use of others."""
        self._digests, self._only, self._also = digests, only or {}, also or {}
        self._edit: str | None = None
        self._owners: list[Any] = []  # the modules, and their classes
        self._copies: list[dict[str, Any]] = []
        self._others: list[tuple[Any, str, object]] = []
        self._functions: list[Any] = []
        self._codes: list[object] = []  # which a notebook's autoreload replaces
        self._snapshot = Snapshot([])

    def remember(self) -> None:
        """Call as soon as the modules are loaded, before anyone can have patched them."""
        for name, known in self._digests.items():
            module = sys.modules[name]
            try:
                found = digest_of(inspect.getsource(module), self._only.get(name))
            except OSError:
                self._edit = f"the source of {name} cannot be read"
            else:
                if found != known:
                    self._edit = f"{name} has been edited (its digest is now {found})"
            own = [one for one in vars(module).values() if getattr(one, "__module__", None) == name]
            own = [one for one in own if name not in self._only or getattr(one, "__name__", "") in self._only[name]]
            classes = [one for one in own if isinstance(one, type)]
            self._owners += module, *classes
            self._functions += filter(
                inspect.isfunction, own + [one for kind in classes for one in vars(kind).values()]
            )
        self._copies, self._codes = [dict(vars(one)) for one in self._owners], list(map(_CODE, self._functions))
        self._take_snapshot()
        self._others = [(owner, key, getattr(owner, key)) for owner, keys in self._also.items() for key in keys]

    def defines(self, kind: type) -> bool:
        return kind.__module__ in self._digests

    def change(self) -> str | None:
        """How the code differs from what the kernel was written from, if it does. Takes some microseconds."""
        if self._edit:
            return self._edit
        for owner, key, value in self._others:
            if getattr(owner, key) is not value:
                return f"{owner.__name__}.{key} has been patched"
        return None if self._snapshot.is_current() else self._patch()

    def _take_snapshot(self) -> None:
        self._snapshot = Snapshot(
            [one if isinstance(one, type) else vars(one) for one in self._owners], self._functions
        )

    def _patch(self) -> str | None:
        if list(map(_CODE, self._functions)) != self._codes:
            return "a function has been reloaded"
        for owner, before in zip(self._owners, self._copies, strict=True):
            now = vars(owner)
            for key in sorted({*now, *before}):
                # Python adds entries of its own, as when a class is first pickled.
                is_note = key.startswith("__") and not callable(now.get(key))
                if now.get(key) is not before.get(key) and not is_note:
                    return f"{owner.__name__}.{key} has been patched"
        self._take_snapshot()
        return None
