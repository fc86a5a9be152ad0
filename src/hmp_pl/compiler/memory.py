"""The host's view of records and tables, and how arrays are tied to their fields."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hmp_pl.compiler.language import BLOCK, Kernel, Matrix, Vector
from hmp_pl.compiler.layout import VECTOR, Kind, dtype_of, fields_of
from hmp_pl.system.extras import require_extra

_LARGEST_SPAN = 65_536  # bytes; more would push the present world out of the cache


class Device(Protocol):
    stream: int  # on which a GPU launches

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """Memory that both kernels and the host can use. After a launch, the host must `wait` first."""

    def describe(self, array: Any) -> dict[str, Any]:
        """The array interface of one of those, or of a caller's array on this device."""

    def launch(self, kernel: Kernel, count: int, *arguments: "Records | int") -> None:
        """Calls `kernel(index, *arguments)` for each of `count` worlds."""

    def wait(self) -> None: ...


def open_device(name: str, threads: int = 1) -> Device:
    """`cpu`, `cuda` or, for instance, `cuda:1`. Neither device's libraries are loaded before it is asked for."""
    if name == "cpu":
        from hmp_pl.compiler.cpu import Cpu

        return Cpu(threads)
    require_extra("cuda", "a simulator on the GPU")
    from hmp_pl.compiler.cuda import Cuda

    return Cuda(int(name.partition(":")[2] or 0))


def count_blocks(num_rows: int) -> int:
    return -(-num_rows // BLOCK)


def as_sets(flags: Any) -> NDArray[np.uint32]:
    """Turns the last axis into the words of a set."""
    padded = np.pad(flags, [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % BLOCK)])
    return np.ascontiguousarray(np.packbits(padded, axis=-1, bitorder="little")).view("<u4")


def plain_fields(name: str, array: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Views of an array's numbers, named as in `units/position/x`."""
    if array.dtype.names is None:
        yield name, array
    else:
        for field in array.dtype.names:
            yield from plain_fields(f"{name}/{field}", array[field])


class Tables:
    """A table for each world. `tables["hp"]` is a copy of a field, [world, row], and assigning to that sets it."""

    def __init__(self, device: Device, row: type, num_worlds: int, num_rows: int) -> None:
        self._fields: Any = dtype_of(row).fields
        self.shape = (num_worlds, num_rows)
        self.words = device.zeros((num_worlds, count_blocks(num_rows), dtype_of(row).itemsize // 4, BLOCK), np.int32)

    def _words_of(self, name: str) -> NDArray[np.int32]:
        """[world, block, row, word]"""
        dtype, offset = self._fields[name]
        return self.words[:, :, offset // 4 : (offset + dtype.itemsize) // 4].swapaxes(2, 3)

    def _gathered(self, name: str) -> NDArray[Any]:
        dtype = self._fields[name][0]
        return self._words_of(name).copy().view(dtype.base).reshape(self.shape[0], -1, *dtype.shape)

    def __getitem__(self, name: str) -> NDArray[Any]:
        values = self._gathered(name)[:, : self.shape[1]]
        values.flags.writeable = False  # a change to the copy would be lost
        return values

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        padded, words = self._gathered(name), self._words_of(name)
        padded[:, : self.shape[1]] = values
        words[...] = padded.view(np.int32).reshape(words.shape)


def _check(name: str, found: Mapping[str, Any], item: Kind, strides: Sequence[int]) -> None:
    """A rule would take the bytes of any other array for what it expects."""
    dtype = np.dtype(np.float32) if item.form is Vector else item.as_item
    is_dense = not strides or found["shape"][-1] < 2 or 0 in found["shape"] or strides[-1] == dtype.itemsize
    if found["typestr"] != dtype.str or not is_dense or (item.form is Vector and found.get("strides")):
        raise ValueError(f"'{name}' should be a contiguous array of {dtype}")


class Records:
    """Records on a device. An array that is tied to them has the same first axes, or a length of one for all."""

    def __init__(self, device: Device, record: type, *shape: int, **fields: Any) -> None:
        self._device, self._kinds, self._tied = device, fields_of(record), dict[str, Any]()
        self.values = device.zeros(shape, dtype_of(record))
        self._spans = dict[str, list[tuple[int, int]]]()
        self.set(fields)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.values[name]

    @functools.cached_property
    def address(self) -> int:
        return self.values.ctypes.data

    @functools.cached_property
    def spans(self) -> NDArray[np.int64]:
        """[span, 2]: where each small array that differs between records starts, and its bytes for each of them."""
        found = {(self.address, self.values.strides[0]), *itertools.chain(*self._spans.values())}
        return np.array(sorted(span for span in found if 0 < span[1] <= _LARGEST_SPAN), np.int64).reshape(-1, 2)

    def set(self, fields: Mapping[str, Any]) -> None:
        for name, value in fields.items():
            kind = self._kinds[name]
            if kind.is_linked or kind.is_record or (kind.item and not kind.count):
                self._tie(name, value)
            elif kind.form is Vector:
                self.values[name] = np.ascontiguousarray(value, np.float32).view(VECTOR)[..., 0]
            else:
                self.values[name] = value

    def share(self, **fields: ArrayLike) -> None:
        """Ties a copy of each array to all the records."""
        self.copy({name: np.asarray(array)[(None,) * self.values.ndim] for name, array in fields.items()})

    def copy(self, fields: Mapping[str, ArrayLike]) -> None:
        """Ties a copy of each array, in the type that its field has."""
        for name, given in fields.items():
            item = self._kinds[name].item
            assert item is not None
            copy = self._device.zeros(np.shape(given), np.float32 if item.form is Vector else item.as_item)
            copy[...] = given
            self._tie(name, copy)

    def allocate(self, name: str, *shape: int, seldom_used: bool = False) -> NDArray[Any]:
        """Gives each record an array of zeros, and returns them all. A CPU fetches all but a seldom used one ahead."""
        kind = self._kinds[name].item or self._kinds[name]
        shape, dtype = ((*shape, 3), np.dtype(np.float32)) if kind.form is Vector else (shape, kind.as_item)
        self._tie(name, array := self._device.zeros((*self.values.shape, *shape), dtype))
        if seldom_used:
            del self._spans[name]
        return array

    def gather(self, name: str, parts: Sequence["Records"]) -> None:
        """Gives each record an array with an item from each of the parts."""
        self.allocate(name, len(parts))[...] = np.stack([part.values for part in parts], axis=-1)
        self._tied[name] = self._tied[name], parts
        self._spans[name] += [tuple(span) for part in parts for span in part.spans]

    def _tie(self, name: str, owner: Any) -> None:
        self._tied[name], kind, axes = owner, self._kinds[name], self.values.ndim
        array = owner.values if isinstance(owner, Records) else owner.words if isinstance(owner, Tables) else owner
        found = self._device.describe(array)
        shape, size = found["shape"], int(found["typestr"][2:])
        strides = found.get("strides") or [size * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
        steps = [stride * (length > 1) for stride, length in zip(strides[:axes], shape, strict=False)]
        addresses = found["data"][0] + sum(map(np.multiply, steps, np.indices(self.values.shape)))
        is_shared, own_span = not steps[0], (found["data"][0], steps[0])
        self._spans[name] = [*map(tuple, owner.spans)] if isinstance(owner, Records) and not is_shared else [own_span]
        if not isinstance(owner, Records | Tables):
            _check(name, found, kind.item or kind, strides[axes:])
        if kind.item is None:
            self.values[name] = addresses
            return
        field, is_matrix = self.values[name], kind.form is Matrix
        field["address"], field["length"] = addresses, shape[axes + is_matrix]
        field["stride"] = strides[axes] if is_matrix else 0


def as_words(arguments: Sequence[Records | int]) -> NDArray[np.uint64]:
    return np.array([one.address if isinstance(one, Records) else one for one in arguments], np.uint64)
