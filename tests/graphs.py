"""Makes a CPU behave as a GPU does: shapes are fixed, functions are compiled, and a graph replays what it recorded."""

from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from hmp_pl.compiler.cpu import Cpu
from hmp_pl.tensors import capture, compiling, shapes

# Torch traces this network in a fraction of the time. It needs the fixture `mlp`.
MLP = "model=custom", "model.name=mlp"
_WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_INDEXING = {torch.ops.aten.index.Tensor, torch.ops.aten.index_put_.default, torch.ops.aten.index_put.default}


def tensors_in(tree):
    """An operation takes and gives only tensors, plain values and sequences of those, and torch's pytree is slow."""
    if isinstance(tree, list | tuple):
        return [tensor for one in tree for tensor in tensors_in(one)]
    return [tree] if isinstance(tree, torch.Tensor) else []


def _bytes_of(tensor):
    return torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())


def _where(value):
    """The same memory as it is now, whatever becomes of the tensor."""
    if isinstance(value, list | tuple):
        return [_where(one) for one in value]
    if not isinstance(value, torch.Tensor):
        return value
    return value.new_empty(0).set_(value.untyped_storage(), value.storage_offset(), value.shape, value.stride())


class Trace(TorchDispatchMode):
    """Keeps each operation with the memory and the numbers that it was given, and refuses what CUDA would."""

    def __init__(self):
        super().__init__()
        self.operations, self.before, self.made = [], {}, set()

    @classmethod
    def ignore_compile_internals(cls):
        return True

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        named = named or {}
        if operation in _INDEXING:
            waits = any(one.dtype is torch.bool for one in tensors_in(arguments[1]))
        else:
            waits = _WAITING.intersection(operation.tags)
        if waits or operation is torch.ops.aten.lift_fresh.default:
            raise RuntimeError(f"{operation} waits for the device, or copies from the host")
        if operation.namespace == "profiler" or operation.is_view or torch.Tag.inplace_view in operation.tags:
            return operation(*arguments, **named)
        given = dict(zip((one.name for one in operation._schema.arguments), arguments, strict=False)) | named
        for one in operation._schema.arguments:
            for tensor in tensors_in(given.get(one.name)) if one.alias_info and one.alias_info.is_write else ():
                if (address := tensor.untyped_storage().data_ptr()) not in self.before and address not in self.made:
                    self.before[address] = _bytes_of(tensor), _bytes_of(tensor).clone()
        kept = _where(arguments), {name: _where(one) for name, one in named.items()}
        result = operation(*arguments, **named)
        inputs = {one.untyped_storage().data_ptr() for one in tensors_in([kept[0], *kept[1].values()])}
        outputs = [None if one.untyped_storage().data_ptr() in inputs else _where(one) for one in tensors_in(result)]
        self.made.update(one.untyped_storage().data_ptr() for one in outputs if one is not None)
        self.operations.append((operation, *kept, outputs))
        return result

    def undo(self):
        for memory, content in self.before.values():
            memory.copy_(content)

    def replay(self):
        Traces.replays += 1
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            for operation, arguments, named, outputs in self.operations:
                for output, values in zip(outputs, tensors_in(operation(*arguments, **named)), strict=True):
                    if output is not None:
                        output.copy_(values)


class Traces:
    """Stands in for `CudaGraphs`. As there, recording changes no tensor."""

    replays = recordings = compilations = 0
    warming_up = nullcontext

    def __init__(self, device):
        pass

    def record(self, function):
        Traces.recordings += 1
        trace = Trace()
        launch = Cpu.launch

        def keep_launch(*arguments):
            trace.operations.append((launch, arguments, {}, []))

        try:
            with torch.random.fork_rng(devices=[]), pytest.MonkeyPatch.context() as patch, trace:
                patch.setattr(Cpu, "launch", keep_launch)
                return trace.replay, function()
        except RuntimeError as error:
            last = error.__traceback__
            while last.tb_next and last.tb_next.tb_frame.f_code.co_filename != __file__:
                last = last.tb_next
            last.tb_next = None  # CUDA would have raised it in the caller's own line
            raise
        finally:
            trace.undo()


def _without_a_compiler(graph, inputs):
    Traces.compilations += 1
    return graph.forward


@contextmanager
def fixed_shapes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shapes, "COMPACTING_DEVICES", set())
        yield


@contextmanager
def as_on_a_gpu(*, inductor=False):
    """Without Inductor, torch traces each function whole and then runs its operations as they are, bit for bit."""
    Traces.replays = Traces.recordings = Traces.compilations = 0
    with fixed_shapes(), pytest.MonkeyPatch.context() as patch:
        patch.setitem(capture.GRAPHS, "cpu", Traces)
        if not inductor:
            patch.setattr(compiling, "inductor", _without_a_compiler)
        yield Traces
