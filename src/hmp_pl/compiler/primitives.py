"""The functions of `language` that the compiler carries out itself, and the loops through sets that they give."""

import itertools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, imputils
from numba.extending import lower_builtin

from hmp_pl.compiler.language import BLOCK
from hmp_pl.compiler.lowering import ADDRESS, LONG, PARALLEL_WALK, WALK, WORD, WalkerType, WalkType, ahead, pack


def _from_device(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def primitives() -> dict[str, Callable[..., Any]]:
    """For each, by name, what writes its instructions."""
    meetings = itertools.count()  # numbered, so that a test can leave one out

    def among(context: Any, builder: Any, block: Any, bits: Any) -> Any:
        return pack(context, builder, WALK, ADDRESS(None), *[LONG(0)] * 3, block, bits, LONG(0), LONG(0))

    def across_part(context: Any, builder: Any, block: Any, bits: Any, end: Any) -> Any:
        is_alone = builder.icmp_signed("==", _from_device(builder, "num_lanes", LONG), LONG(1))
        return builder.insert_value(among(context, builder, block, bits), builder.select(is_alone, end, LONG(0)), 7)

    def walk(context: Any, builder: Any, words: Any, mask: Any) -> Any:
        start, end = builder.extract_value(words, 0), builder.extract_value(words, 1)
        first = builder.and_(builder.zext(builder.load(builder.bitcast(start, WORD.as_pointer())), LONG), mask)
        later = builder.sub(builder.shl(LONG(1), end), LONG(2))
        return pack(context, builder, WALK, start, LONG(4), mask, later, LONG(0), first, LONG(0), LONG(0))

    def down(context: Any, builder: Any, sets: Any, column: Any, blocks: Any) -> Any:
        start = builder.gep(builder.extract_value(sets, 0), [builder.shl(column, LONG(2))])
        return pack(context, builder, WALK, start, builder.extract_value(sets, 2), LONG(-1), blocks, *[LONG(0)] * 4)

    def or_atomically(context: Any, builder: Any, words: Any, block: Any, bits: Any) -> None:
        start = builder.bitcast(builder.extract_value(words, 0), WORD.as_pointer())
        _from_device(builder, "or_atomically", ir.VoidType(), builder.gep(start, [block]), builder.trunc(bits, WORD))

    def least(context: Any, builder: Any, *values: Any) -> Any:
        called = _from_device(builder, "llvm.minnum.f64", ir.DoubleType(), *values)
        called.fastmath.update(["nnan", "nsz"])
        return called

    return {
        "lane": lambda _, builder: _from_device(builder, "lane", LONG),
        "num_lanes": lambda _, builder: _from_device(builder, "num_lanes", LONG),
        "meet": lambda _, builder: _from_device(builder, "meet", ir.VoidType(), LONG(next(meetings))) and None,
        "walk": walk,
        "down": down,
        "among": among,
        "across_part": across_part,
        "highest": lambda _, builder, bits: builder.sub(LONG(63), builder.ctlz(bits, cgutils.true_bit)),
        "or_atomically": or_atomically,
        "bits_of": lambda _, builder, value: builder.zext(builder.bitcast(value, WORD), LONG),
        "least": least,
    }


@lower_builtin("getiter", WalkType)
def _start_walk(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), ADDRESS)


@lower_builtin("iternext", WalkerType)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _walk_on(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    if signature.args[0] == PARALLEL_WALK.iterator_type:
        builder.block.is_parallel = True
    state = builder.bitcast(arguments[0], context.get_value_type(WALK).as_pointer())
    walk = context.make_helper(builder, WALK, ref=state)
    whole, count, look, fetch, load_word, take, done = (builder.append_basic_block() for _ in range(7))

    def take_lowest(bits: Any) -> tuple[Any, Any]:
        place = builder.cttz(builder.trunc(bits, WORD), cgutils.true_bit)
        return builder.zext(place, LONG), builder.and_(bits, builder.sub(bits, LONG(1)))

    def give(place: Any) -> None:
        result.yield_(builder.or_(builder.shl(walk.block, LONG(5), flags=["nuw", "nsw"]), place))
        result.set_valid(True)

    builder.cbranch(builder.icmp_signed("!=", walk.end, LONG(0)), whole, look)
    builder.position_at_end(whole)
    result.set_valid(False)
    builder.cbranch(builder.icmp_signed("<", walk.place, walk.end), count, done)
    builder.position_at_end(count)
    give(builder.and_(walk.place, LONG(BLOCK - 1)))
    walk.place = builder.add(walk.place, LONG(1), flags=["nsw"])
    builder.branch(done)

    builder.position_at_end(look)
    builder.cbranch(builder.icmp_signed("!=", walk.bits, LONG(0)), take, fetch)
    builder.position_at_end(fetch)
    result.set_valid(False)
    builder.cbranch(builder.icmp_signed("!=", walk.later, LONG(0)), load_word, done)
    builder.position_at_end(load_word)
    walk.block, walk.later = take_lowest(walk.later)
    word = ahead(builder, walk.words, builder.mul(walk.block, walk.stride))
    walk.bits = builder.and_(builder.zext(builder.load(builder.bitcast(word, WORD.as_pointer())), LONG), walk.mask)
    builder.branch(look)

    builder.position_at_end(take)
    place, walk.bits = take_lowest(walk.bits)
    give(place)
    builder.branch(done)
    builder.position_at_end(done)


def as_text(module: Any) -> str:
    """Tells LLVM that no turn of a loop `across` a block depends on another, so that it need not prove that."""
    group, unrolled = module.add_metadata(["parallel"]), module.add_metadata(["llvm.loop.unroll.full"])
    hints = [
        module.add_metadata(["llvm.loop.parallel_accesses", group]),
        module.add_metadata(["llvm.loop.unroll.disable"]),  # until it has been vectorised
        module.add_metadata(["llvm.loop.vectorize.followup_all", unrolled]),
    ]
    blocks = [block for function in module.functions for block in function.blocks]
    for number, header in enumerate(block for block in blocks if hasattr(block, "is_parallel")):
        loop = module.add_metadata([f"loop {number}"])
        loop.operands = (loop, *hints)
        for block in blocks:
            if header in block.terminator.operands:
                block.terminator.set_metadata("llvm.loop", loop)
            for access in block.instructions:
                if access.opname in ("load", "store", "call"):
                    access.set_metadata("llvm.access.group", group)
    return str(module).replace('!{ !"parallel" }', "distinct !{}")  # which llvmlite cannot write
