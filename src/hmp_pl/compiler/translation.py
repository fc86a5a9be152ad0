"""Has Numba translate a kernel and its rules into one module of LLVM's IR, which is the same for every device.

The module defines `void entry(i64 index, ptr arguments)`, and leaves the lanes to the device.
`numba.njit` would optimise each rule with all that it calls, and so the same code many times over, for this CPU alone.
"""

import operator
import re
from collections.abc import Callable, Sequence
from enum import EnumMeta
from types import FunctionType, ModuleType
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, compiler, cpu
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin, typeof_impl

from hmp_pl.compiler.language import RARE, Choice, Vector
from hmp_pl.compiler.lowering import ADDRESS, LONG, VECTOR, pack, type_of
from hmp_pl.compiler.primitives import as_text, primitives
from hmp_pl.compiler.sources import VECTOR_OPERATORS, annotations_of, check, globals_of, refusal, rules_of
from hmp_pl.compiler.vetting import check_calls, check_guest
from hmp_pl.errors import UserError

# Numba would call the C library for these.
_INSTRUCTIONS = {
    f"{name}{suffix}": f"llvm.{name}.f{bits}" for name in ("sqrt", "floor") for suffix, bits in (("f", 32), ("", 64))
}


class _Callee:
    """What a rule sees in place of a function. Its arguments are converted to the types of the one signature."""

    def __init__(self, name: str, signature: Any, emit: Callable[..., Any]) -> None:
        self.name, self.signature, self.emit = name, signature, emit
        self.type = types.Function(make_concrete_template(name, self, [signature]))
        lower_builtin(self, types.VarArg(types.Any))(self.lower)

    def lower(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return self.emit(context, builder, *values)

    def __repr__(self) -> str:
        return self.name

    def __call__(self) -> None:
        """Numba calls only what Python could."""


typeof_impl.register(_Callee)(lambda callee, context: callee.type)


class _Library(JITCodeLibrary):
    """Gathers the code without optimising or loading it."""

    def __init__(self) -> None:
        super().__init__(cpu_target.target_context.codegen(), "kernel")
        self.modules: list[Any] = []
        self.borrowed: dict[Any, Any] = {}  # the modules of Numba's own functions, such as `min`

    def add_ir_module(self, module: Any) -> None:
        for name in _INSTRUCTIONS.keys() & module.globals:
            module.get_global(name).name = _INSTRUCTIONS[name]
        self.modules.append(module)

    def add_linking_library(self, library: Any) -> None:
        if library not in self.borrowed:
            self.borrowed[library] = binding.parse_assembly(library.get_llvm_str())


def _explained(rule: Any, error: Exception) -> UserError:
    lines = [line.strip() for line in str(error).splitlines() if line.strip() and not line.startswith("Failed in")]
    first, *rest = lines if lines and lines[0] != "None" else ["it holds something that a rule cannot do"]
    places = re.findall(rf"{re.escape(rule.__code__.co_filename)}\W+(?:line )?(\d+)", str(error))
    reason = " ".join([first, *rest[:1]]).replace(">>> ", "") if first.endswith(":") else first
    return refusal(rule, reason, int(places[0]) if places else None)


class _Translation:
    def __init__(self) -> None:
        self.library, self._primitives, self._callees = _Library(), primitives(), dict[Any, _Callee]()
        self._flags = compiler.Flags()
        self._flags.no_compile = self._flags.no_cpython_wrapper = self._flags.no_cfunc_wrapper = True
        self._flags.error_model, self._flags.nrt = "numpy", False
        self._flags.auto_parallel = cpu.ParallelOptions(False)
        make = lambda context, builder, *axes: pack(context, builder, VECTOR, *axes)  # noqa: E731
        self._callees[Vector] = _Callee("Vector", VECTOR(*[types.float32] * 3), make)
        self.symbols: dict[Any, str] = {}

    def callee(self, rule: Any) -> _Callee:
        if rule not in self._callees:
            self._callees[rule] = self._choice(rule) if isinstance(rule, Choice) else self._function(rule)
        return self._callees[rule]

    def _function(self, rule: Any) -> _Callee:
        try:
            *arguments, result = map(type_of, annotations_of(rule))
        except NumbaError:
            raise refusal(rule, "it may take and give only numbers, flags, vectors, records and their arrays") from None
        symbol = self.symbols[rule] = f"{rule.__name__}.{len(self.symbols)}" + RARE * hasattr(rule, "is_rare")

        def call(context: Any, builder: Any, *values: Any) -> Any:
            kind = context.call_conv.get_function_type(result, arguments)
            function = cgutils.get_or_insert_function(builder.module, kind, symbol)
            return context.call_conv.call_function(builder, function, result, arguments, values)[1]

        emit = self._primitives[rule.__name__] if hasattr(rule, "is_primitive") else call
        return _Callee(rule.__name__, result(*arguments), emit)

    def _choice(self, choice: Choice) -> _Callee:
        callees = [*map(self.callee, choice.rules)]

        def call(context: Any, builder: Any, number: Any, *values: Any) -> None:
            for index, callee in enumerate(callees):
                with builder.if_then(builder.icmp_signed("==", number, LONG(index))):
                    callee.emit(context, builder, *values[: len(callee.signature.args)])

        return _Callee("choice", types.none(types.int64, *callees[0].signature.args), call)

    def _as_rules_see(self, value: Any) -> Any:
        if isinstance(value, EnumMeta):  # its members are plain numbers
            numbers = ModuleType(value.__name__)
            vars(numbers).update({name: int(member) for name, member in dict[str, Any](value.__members__).items()})
            return numbers
        return self.callee(value) if isinstance(value, FunctionType | Choice) or value is Vector else value

    def add(self, rule: Any) -> None:
        check(rule)
        seen = {name: self._as_rules_see(value) for name, value in globals_of(rule).items()}
        function = FunctionType(rule.__code__, seen | {"__name__": rule.__module__})
        contexts, signature = (cpu_target.typing_context, cpu_target.target_context), self.callee(rule).signature
        try:
            compiled = compiler.compile_extra(
                *contexts, function, signature.args, signature.return_type, self._flags, {}, library=self.library
            )
        except UserError:
            raise
        except Exception as error:  # Numba raises all kinds at what it does not support
            raise _explained(rule, error) from None
        if hasattr(rule, "is_guest"):
            check_guest(rule, compiled.type_annotation)
        module = self.library.modules[-1]
        check_calls(rule, module, self.symbols.values(), self.library.borrowed.values())
        defined = module.get_global(compiled.fndesc.mangled_name)
        defined.name = self.symbols[rule]
        defined.attributes.clear()

    def add_operators(self) -> None:
        for name in VECTOR_OPERATORS:
            callee = self.callee(getattr(Vector, name))
            for function in (getattr(operator, name), getattr(operator, f"__i{name[2:]}")):
                infer_global(function)(make_concrete_template(name, function, [callee.signature]))
                lower_builtin(function, *callee.signature.args)(callee.lower)

    def add_entry(self, kernel: Any) -> None:
        """The kernel's arguments after the index are whole numbers, or arrays that come as bare addresses."""
        context, callee = cpu_target.target_context, self.callee(kernel)
        module = self.library.create_ir_module("entry")
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [LONG, LONG.as_pointer()]), "entry")
        builder, values = ir.IRBuilder(function.append_basic_block()), [function.args[0]]
        for place, kind in enumerate(callee.signature.args[1:]):
            word = builder.load(builder.gep(function.args[1], [LONG(place)]))
            is_number = kind == types.int64
            values.append(
                word if is_number else pack(context, builder, kind, builder.inttoptr(word, ADDRESS), LONG(0), LONG(0))
            )
        callee.emit(context, builder, *values)
        builder.ret_void()
        self.library.add_ir_module(module)


@global_compiler_lock
def try_out(rules: Sequence[Any]) -> None:
    """Refuses one that does not compile, in a small part of the time that a whole kernel takes."""
    translation = _Translation()
    translation.add_operators()
    for rule in rules:
        translation.add(rule)


@global_compiler_lock
def translate(kernel: Callable[..., None]) -> bytes:
    """The module's bitcode."""
    translation = _Translation()
    translation.add_operators()
    for rule in rules_of(kernel):
        if not hasattr(rule, "is_primitive"):
            translation.add(rule)
    translation.add_entry(kernel)
    whole, *others = (binding.parse_assembly(as_text(module)) for module in translation.library.modules)
    for module in others:
        whole.link_in(module)
    for module in translation.library.borrowed.values():
        for function in module.functions:
            if not function.is_declaration:
                function.linkage = "weak_odr"  # several may hold the same one
        whole.link_in(module)
    return bytes(whole.as_bitcode())
