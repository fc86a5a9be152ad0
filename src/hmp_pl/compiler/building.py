"""Turns a kernel into a device's code, and keeps the result for later runs."""

import hashlib
import sys
from typing import Any, NamedTuple

from llvmlite import binding

from hmp_pl.compiler.cache import cached, read
from hmp_pl.compiler.language import RARE, Kernel
from hmp_pl.compiler.sources import digest_of, rules_of


def _translate(kernel: Kernel) -> bytes:
    from hmp_pl.compiler.translation import translate  # a run that finds the cache warm never loads Numba

    return translate(kernel)


def _try_out_guests(kernel: Kernel) -> None:
    if guests := [rule for rule in rules_of(kernel) if hasattr(rule, "is_guest")]:
        from hmp_pl.compiler.translation import try_out

        try_out(guests)


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str
    prelude: str  # IR that defines the lanes, and a function `run` that calls the kernel's `entry`
    is_gpu: bool = False

    def machine(self) -> Any:
        binding.initialize_all_targets()
        binding.initialize_all_asmprinters()
        target = binding.Target.from_triple(self.triple)
        # The loader may put code and constants any distance apart, which only a JIT's code model allows for.
        model = "default" if self.is_gpu else "jitdefault"
        return target.create_target_machine(self.cpu, self.features, opt=3, codemodel=model, jit=not self.is_gpu)


def build(kernel: Kernel, target: Target) -> bytes:
    """An object file for a CPU, or assembly for a GPU."""
    digest = digest_of(kernel)
    name = f"{digest}-{target.cpu}-{hashlib.sha256(repr(target).encode()).hexdigest()[:8]}"
    if read(name) is None:
        _try_out_guests(kernel)
        print(
            f"Compiling the simulator for {target.cpu}, once. This takes under a minute.", file=sys.stderr, flush=True
        )

    def make() -> bytes:
        machine, module = target.machine(), optimised(cached(f"{digest}.bc", lambda: _translate(kernel)), target)
        return machine.emit_assembly(module).encode() if target.is_gpu else machine.emit_object(module)

    return cached(name, make)


def optimised(bitcode: bytes, target: Target) -> Any:
    """No flag allows LLVM to fuse or reorder arithmetic, so every device rounds alike.

    On a GPU registers are scarce, and both calls and unrolled loops would spill some.
    """
    module, prelude, machine = binding.parse_bitcode(bitcode), binding.parse_assembly(target.prelude), target.machine()
    for one in (module, prelude):
        one.triple, one.data_layout = machine.triple, str(machine.target_data)
    module.link_in(prelude)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != "run":
            value.linkage = "internal"
            if value.is_function:
                is_called = value.name.endswith(RARE) and not target.is_gpu
                value.add_function_attribute("noinline" if is_called else "alwaysinline")
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = not target.is_gpu
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module
