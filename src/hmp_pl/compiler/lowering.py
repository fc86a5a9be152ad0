"""Teaches Numba the types of `language`: what each is in LLVM's terms, and how it is read and written.

Every load and store names the field that it touches. LLVM then knows that two fields never overlap, which is what lets
it keep values in registers and vectorise loops.
"""

import operator
from collections.abc import Iterable
from typing import Any, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils, imputils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import (
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    make_attribute_wrapper,
    models,
    register_model,
    typeof_impl,
)

from hmp_pl.compiler.language import BLOCK, Array, Matrix, Parallel, Row, Table, Vector
from hmp_pl.compiler.layout import REFERENCE, Kind, block_bytes, dtype_of, fields_of, kind_of

WORD, LONG, ADDRESS = ir.IntType(32), ir.IntType(64), ir.IntType(8).as_pointer()


class Struct(types.Type):
    """A type whose values are a few numbers and addresses."""

    members: tuple[tuple[str, Any], ...]


class VectorType(Struct):
    members = tuple((axis, types.float32) for axis in "xyz")


class RecordType(Struct):
    members = (("address", types.voidptr), ("uid", types.int64))

    def __init__(self, record: type) -> None:
        self.record = record
        super().__init__(f"{record.__module__}.{record.__name__}")


class ArrayType(Struct):
    """Also a matrix or a table. `field` names the one that it came from, while that is known."""

    members = (("address", types.voidptr), ("length", types.int64), ("stride", types.int64))

    def __init__(self, form: type, item: Kind, field: str = "", spread: int = 1) -> None:
        self.form, self.item, self.field, self.spread = form, item, field, spread
        self.path = f"arrays of {item.number}/{field}"
        self.general = f"{form.__name__}[{item.form.__name__}, {item.number}, {spread}]"
        super().__init__(f"{self.general} {field}")

    def can_convert_to(self, typingctx: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, ArrayType) and other.name == f"{self.general} " else None


class WalkType(Struct, types.IterableType):
    """It goes through the `bits` of one `block`, and then the `words` of the `later` ones, which have a bit each.

    One that has an `end` counts every `place` of its block up to that instead.
    """

    members = (
        ("words", types.voidptr),
        *((name, types.int64) for name in ("stride", "mask", "later", "block", "bits", "place", "end")),
    )

    @property
    def iterator_type(self) -> "WalkerType":
        return WalkerType(f"{self.name} under way", types.int64)


class WalkerType(types.SimpleIteratorType):
    pass


VECTOR, WALK, PARALLEL_WALK = VectorType("Vector"), WalkType("Walk"), WalkType("ParallelWalk")

for _struct in (VectorType, RecordType, ArrayType, WalkType):
    register_model(_struct)(lambda manager, fe_type: models.StructModel(manager, fe_type, fe_type.members))
register_model(WalkerType)(models.OpaqueModel)
for _axis in "xyz":
    make_attribute_wrapper(VectorType, _axis, _axis)
typeof_impl.register(Vector)(lambda value, context: VECTOR)
lower_cast(ArrayType, ArrayType)(lambda context, builder, source, target, value: value)


def value_type(kind: Kind, field: str = "", spread: int = 1) -> Any:
    """All whole numbers but keys are one type, so that no sum of them changes its sign or becomes a float."""
    if kind.item:
        return ArrayType(kind.form, kind.item, field, spread if kind.count else 1)
    if kind.is_record:
        return RecordType(kind.form)
    if kind.form is int and kind.number != np.uint64:
        return types.int64
    return {Vector: VECTOR, bool: types.boolean}.get(kind.form) or from_dtype(kind.number)


def type_of(annotation: Any) -> Any:
    if get_origin(annotation) in (Iterable, Parallel):
        return WALK if get_origin(annotation) is Iterable else PARALLEL_WALK
    if get_origin(annotation) is tuple:
        return types.Tuple.from_types([*map(type_of, get_args(annotation))])
    return {type(None): types.none, range: types.range_state64_type}.get(annotation) or value_type(kind_of(annotation))


def pack(context: Any, builder: Any, struct: Struct, *values: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, values, context.get_value_type(struct))


def ahead(builder: Any, address: Any, offset: Any) -> Any:
    return builder.gep(address, [LONG(offset) if isinstance(offset, int) else offset], inbounds=True)


def _name_field(access: Any, field: str) -> Any:
    """`field` is a path, and may overlap only those that it starts with or that start with it."""
    module = access.parent.module
    node = module.add_metadata(["memory"])
    for name in filter(None, field.split("/")):
        node = module.add_metadata([name, node, LONG(0)])
    access.set_metadata("tbaa", module.add_metadata([node, node, LONG(0)]))
    return access


def _load_reference(builder: Any, address: Any, stored: Any) -> Any:
    return _name_field(builder.load(builder.bitcast(address, stored.as_pointer())), "references")  # no rule writes one


def _stored_type(kind: Kind) -> Any:
    return types.uint8 if kind.number == np.bool_ else from_dtype(kind.number)


def load(context: Any, builder: Any, address: Any, kind: Kind, field: str, spread: int = 1) -> Any:
    """The words of a value in a table are `spread` words apart."""
    if kind.is_record:
        return pack(context, builder, RecordType(kind.form), address, LONG(0))
    if kind.form is Vector:
        axes = [ahead(builder, address, 4 * spread * axis) for axis in range(3)]
        return pack(context, builder, VECTOR, *(load(context, builder, one, kind_of(float), field) for one in axes))
    stored = _stored_type(kind)
    loaded = _name_field(builder.load(builder.bitcast(address, context.get_value_type(stored).as_pointer())), field)
    return context.cast(builder, loaded, stored, value_type(kind))


def _store(context: Any, builder: Any, address: Any, kind: Kind, field: str, spread: int, value: Any) -> None:
    if kind.form is Vector:
        for axis in range(3):
            place, number = ahead(builder, address, 4 * spread * axis), builder.extract_value(value, axis)
            _store(context, builder, place, kind_of(float), field, 1, number)
    else:
        value = context.cast(builder, value, value_type(kind), _stored_type(kind))
        _name_field(builder.store(value, builder.bitcast(address, value.type.as_pointer())), field)


@imputils.lower_constant(VectorType)
def _constant_vector(context: Any, builder: Any, struct: Any, vector: Vector) -> Any:
    return pack(context, builder, VECTOR, *(ir.FloatType()(float(axis)) for axis in vars(vector).values()))


# Records


def _field(record: RecordType, name: str) -> tuple[Kind, str, int]:
    spread = BLOCK if issubclass(record.record, Row) else 1
    return fields_of(record.record)[name], f"{record.name}.{name}", spread


def _field_address(builder: Any, record: RecordType, value: Any, name: str) -> Any:
    kind, _, spread = _field(record, name)
    offset = dtype_of(record.record).fields[name][1]  # type: ignore[index]
    address = ahead(builder, builder.extract_value(value, 0), offset * spread)
    return _load_reference(builder, address, ADDRESS) if kind.is_linked or kind.is_record else address


@infer_getattr
class _Fields(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        if name in fields_of(record.record):
            return value_type(*_field(record, name))
        return types.int64 if name == "uid" and issubclass(record.record, Row) else None


@lower_getattr_generic(RecordType)
def _get_field(context: Any, builder: Any, record: RecordType, value: Any, name: str) -> Any:
    if name not in fields_of(record.record):
        return builder.extract_value(value, 1)
    (kind, field, spread), address = _field(record, name), _field_address(builder, record, value, name)
    if not kind.item:
        return load(context, builder, address, kind, field, spread)
    if kind.count:
        return pack(context, builder, value_type(kind), address, LONG(kind.count), LONG(0))
    offsets = [REFERENCE.fields[size][1] for size in ("length", "stride")]  # type: ignore[index]
    sizes = (builder.zext(_load_reference(builder, ahead(builder, address, at), WORD), LONG) for at in offsets)
    return pack(context, builder, value_type(kind), _load_reference(builder, address, ADDRESS), *sizes)


@lower_setattr_generic(RecordType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    record = signature.args[0]
    _store(context, builder, _field_address(builder, record, arguments[0], name), *_field(record, name), arguments[1])


# Arrays, matrices and tables


def _item_type(array: ArrayType) -> Any:
    return ArrayType(Array, array.item, array.field) if array.form is Matrix else value_type(array.item)


def _type_operator(function: Any, signature: Any) -> None:
    def generic(self: Any, arguments: Any, keywords: Any) -> Any:
        return signature(arguments[0]) if isinstance(arguments[0], ArrayType) else None

    infer_global(function)(type("OnArrays", (AbstractTemplate,), {"generic": generic}))


_type_operator(operator.getitem, lambda array: _item_type(array)(array, types.int64))
_type_operator(operator.setitem, lambda array: types.none(array, types.int64, _item_type(array)))
_type_operator(len, lambda array: types.int64(array))


def _item_address(builder: Any, array: ArrayType, value: Any, index: Any) -> Any:
    offset = builder.mul(index, LONG(array.item.as_item.itemsize * array.spread), flags=["nsw"])
    return ahead(builder, builder.extract_value(value, 0), offset)


@lower_builtin(operator.getitem, ArrayType, types.int64)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, (value, index) = signature.args[0], arguments
    start, length, stride = (builder.extract_value(value, member) for member in range(3))
    if array.form is Matrix:
        row = ahead(builder, start, builder.mul(index, stride))
        return pack(context, builder, signature.return_type, row, length, stride)
    if array.form is Table:
        block = builder.mul(builder.lshr(index, LONG(5)), LONG(block_bytes(array.item.form)))
        row = ahead(builder, ahead(builder, start, block), builder.shl(builder.and_(index, LONG(BLOCK - 1)), LONG(2)))
        return pack(context, builder, signature.return_type, row, index)
    return load(context, builder, _item_address(builder, array, value, index), array.item, array.path, array.spread)


@lower_builtin(operator.setitem, ArrayType, types.int64, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    array, (value, index, item) = signature.args[0], arguments
    _store(context, builder, _item_address(builder, array, value, index), array.item, array.path, array.spread, item)


lower_builtin(len, ArrayType)(lambda context, builder, signature, arguments: builder.extract_value(arguments[0], 1))
