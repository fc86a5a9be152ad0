"""Where each field of a record lies in memory. The compiler and the host both follow this."""

import functools
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np

from hmp_pl.compiler.language import BLOCK, Array, Matrix, Record, Row, Table
from hmp_pl.errors import UserError

_STORED_AS = {float: np.float32, int: np.int32, bool: np.bool_}
VECTOR = np.dtype([(axis, np.float32) for axis in "xyz"])
# The stride is that of a matrix's rows, in bytes, and the length that of the last axis.
REFERENCE = np.dtype([("address", np.uint64), ("length", np.int32), ("stride", np.int32)], align=True)


@dataclass(frozen=True)
class Kind:
    """An annotation, taken apart."""

    form: Any  # a key of `_STORED_AS`, `Vector`, a record's class, `Array`, `Matrix` or `Table`
    number: np.dtype[Any] | None = None  # how a number is stored
    item: "Kind | None" = None
    count: int = 0  # of the items that an array holds itself
    is_linked: bool = False

    @property
    def is_record(self) -> bool:
        return isinstance(self.form, type) and issubclass(self.form, Record)

    @property
    def as_item(self) -> np.dtype[Any]:
        if self.is_record:
            return dtype_of(self.form)
        return VECTOR if self.number is None else self.number

    @property
    def as_field(self) -> np.dtype[Any]:
        if self.is_linked or self.is_record:
            return np.dtype(np.uint64)
        if self.item:
            return np.dtype((self.item.as_item, self.count)) if self.count else REFERENCE
        return self.as_item


def kind_of(annotation: Any) -> Kind:
    base, *notes = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    if get_origin(base) in (Array, Matrix, Table):
        return Kind(get_origin(base), item=kind_of(get_args(base)[0]), count=notes[0] if notes else 0)
    number = next((note for note in notes if isinstance(note, type)), _STORED_AS.get(base))
    return Kind(base, np.dtype(number) if number else None, is_linked="linked" in notes)


@functools.cache
def fields_of(record: type) -> dict[str, Kind]:
    """A flag in a table takes a word, as every other field there does."""
    kinds = {name: kind_of(hint) for name, hint in get_type_hints(record, include_extras=True).items()}
    if not issubclass(record, Row):
        return kinds
    word = Kind(bool, np.dtype(np.int32))
    kinds = {name: word if kind.form is bool else kind for name, kind in kinds.items() if name != "uid"}
    for name, kind in kinds.items():
        if kind.as_field.base not in (np.float32, np.int32, np.uint32, VECTOR):
            raise UserError(
                f"{record.__name__}.{name} cannot be in a table, whose fields are float, int, bool, Bits or Vector"
            )
    return kinds


@functools.cache
def dtype_of(record: type) -> np.dtype[Any]:
    """Of one record. A table's block holds `BLOCK` values in the place of each word of it."""
    return np.dtype([(name, kind.as_field) for name, kind in fields_of(record).items()], align=True)


def block_bytes(row: type) -> int:
    return dtype_of(row).itemsize * BLOCK
