"""What compiled rules are written with. Importing it compiles nothing, and does not load Numba.

A rule is a plain function whose arguments and result are annotated. It is compiled with the kernel that calls it.
`float` is 32 bits wide. A literal such as 0.5, or a whole number, makes a sum or a product 64 bits wide, so constants
are written `f32(0.5)`. No index is checked.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Protocol, TypeVar, cast, dataclass_transform

import numpy as np

T = TypeVar("T")
Kernel = Callable[..., None]  # a rule whose first argument is the index of a world

Double = Annotated[float, np.float64]
Long = Annotated[int, np.int64]  # a plain `int` is stored in 32 bits
Short = Annotated[int, np.int16]
Byte = Annotated[int, np.uint8]
Key = Annotated[int, np.uint64]  # of a random stream
Bits = Annotated[int, np.uint32]  # one for each member of a block
Linked = Annotated[T, "linked"]  # a field that is this world's element of an array elsewhere

f32, f64 = cast(Callable[[float], float], np.float32), cast(Callable[[float], float], np.float64)
u32, u64 = cast(Callable[[int], int], np.uint32), cast(Callable[[int], int], np.uint64)

BLOCK = 32  # the rows of a table that lie side by side, for a CPU's vector unit or a GPU's warp
EVERYONE = 2**BLOCK - 1


@dataclass(frozen=True)
class Vector:
    x: float
    y: float
    z: float

    def __add__(self: "Vector", other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self: "Vector", other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self: "Vector", factor: float) -> "Vector":
        return Vector(self.x * factor, self.y * factor, self.z * factor)


@dataclass_transform(kw_only_default=True)
class Record:
    """Annotated fields in memory that the host can read too. A rule gets a record by reference."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)


class Row(Record):
    """A record in a `Table`."""

    uid: int  # its place in the table, which is not stored


class Array(Protocol[T]):
    """A field of this type refers to an array of the host's. `Annotated[Array[T], 5]` holds five values itself."""

    def __getitem__(self, index: int) -> T: ...

    def __setitem__(self, index: int, value: T) -> None: ...

    def __len__(self) -> int: ...


class Matrix(Generic[T]):
    def __getitem__(self, index: int) -> Array[T]:
        raise NotImplementedError


class Table(Generic[T]):
    """Rows in blocks. A block stores each field of all its rows together, so that a loop over them is vectorised."""

    def __getitem__(self, index: int) -> T:
        raise NotImplementedError


class Parallel(Iterable[T]):
    """A loop whose turns may run at once."""


Set = Array[Bits]  # of the rows of a table, with a word for each block


@dataclass(frozen=True, eq=False)
class Choice:
    """Rules with no result. `choice(number, *arguments)` calls one, or none if the number is out of range.

    The first rule says what the arguments are. Another may leave out the last ones, or take a record for another class.
    """

    rules: Sequence[Callable[..., None]]

    def __call__(self, number: int, *arguments: Any) -> None:
        self.rules[number](*arguments)


def primitive(function: T) -> T:
    """Marks a function that the compiler carries out itself."""
    vars(function)["is_primitive"] = True
    return function


RARE = ".rare"  # ends the names of their compiled functions


def rare(function: T) -> T:
    """Marks a rule that, on a CPU, is not copied into its callers, because it is large or seldom runs."""
    vars(function)["is_rare"] = True
    return function


# A world is stepped by lanes: one on a CPU, and the 32 threads of a warp on a GPU. Between two meetings, no lane may
# read or write what another lane writes.


@primitive
def lane() -> int:
    raise NotImplementedError


@primitive
def num_lanes() -> int:
    """It divides `BLOCK`."""
    raise NotImplementedError


@primitive
def meet() -> None:
    """Waits for the world's other lanes, all of which must come to this same call."""


def leads() -> bool:
    """Whether this is the lane that does what must happen in order."""
    return lane() == 0


def shared_out(count: int) -> range:
    """This lane's part of `range(count)`."""
    return range(lane(), count, num_lanes())


def own_bits() -> Bits:
    """This lane's part of a block."""
    return EVERYONE // ((1 << num_lanes()) - 1) << lane()


@primitive
def walk(words: Set, mask: Bits) -> Iterable[int]:
    """The members of a set in rising order, leaving out those of each block that are not in `mask`."""
    raise NotImplementedError


@primitive
def down(sets: Matrix[Bits], column: int, blocks: Bits) -> Iterable[int]:
    """The members of a set that is a column of a matrix. `blocks` has a bit for each that may hold some."""
    raise NotImplementedError


@primitive
def among(block: int, bits: Bits) -> Iterable[int]:
    """Those members of one block, in rising order."""
    raise NotImplementedError


@primitive
def across_part(block: int, bits: Bits, end: int) -> Parallel[int]:
    """As `across`, for `bits` that are all below a constant `end`."""
    raise NotImplementedError


def across(block: int, bits: Bits) -> Parallel[int]:
    """As `among`, but a lone lane takes the whole block, which is quicker in vectors.

    So the others must come to no harm, and no turn of the loop may touch memory that another writes.
    """
    return across_part(block, bits, BLOCK)


def members(words: Set) -> Iterable[int]:
    return walk(words, EVERYONE)


def own(words: Set) -> Iterable[int]:
    """This lane's part of a set."""
    return walk(words, own_bits())


@primitive
def highest(bits: Bits) -> int:
    """The place of the highest bit that is set."""
    raise NotImplementedError


@primitive
def or_atomically(words: Set, block: int, bits: Bits) -> None:
    raise NotImplementedError


def bit_if(condition: bool, uid: int) -> Bits:
    return u32(1 << (uid & BLOCK - 1)) if condition else u32(0)


def is_among(bits: Bits, uid: int) -> bool:
    return u32(bits & bit_if(True, uid)) != 0


def add_all(words: Set, block: int, bits: Bits) -> None:
    """Several lanes may add to one set at once."""
    if num_lanes() == 1:
        words[block] |= bits
    else:
        or_atomically(words, block, bits)


def add(words: Set, uid: int) -> None:
    add_all(words, uid >> 5, bit_if(True, uid))


def discard(words: Set, uid: int) -> None:
    words[uid >> 5] &= ~bit_if(True, uid)


@primitive
def bits_of(value: float) -> Bits:
    """A number's bits. If it is not negative, they sort as it does."""
    raise NotImplementedError


@primitive
def least(this: Double, that: Double) -> Double:
    """As `min`, for numbers that are neither NaN nor -0, so that a loop of it can be vectorised."""
    raise NotImplementedError
