"""The relative network as fused CPU kernels, which serve only while they do what its Python code says."""

from typing import Any

import torch
from torch import Tensor, nn

from hmp_pl.config.models import RelativeModelSettings
from hmp_pl.cpu import fast_paths
from hmp_pl.cpu.definitions import Definition
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.modules.networks.common.layers import as_mask
from hmp_pl.modules.networks.relative.kernels import _call, passes
from hmp_pl.modules.networks.relative.kernels.agreement import agrees
from hmp_pl.modules.networks.relative.kernels.structure import Structure
from hmp_pl.modules.networks.relative.kernels.tables import Tables
from hmp_pl.tensors.records import PackedActor
from hmp_pl.tensors.shapes import are_fixed

# The code that the kernels were written from. Give a module its new digest only once the kernels follow the edit.
DEFINITION = Definition(
    {
        "hmp_pl.modules.networks.relative.network": "21b41da663eb",
        "hmp_pl.modules.networks.relative.features": "5634995bd3a5",
        "hmp_pl.modules.networks.common.layers": "fd159154bef4",
        "hmp_pl.modules.networks.common.runs": "957615fe2959",
        "hmp_pl.modules.networks.common.slots": "f36f0335c567",
        "hmp_pl.modules.networks.common.sightings": "804e5799719c",
    },
    only={
        "hmp_pl.modules.networks.common.layers": [
            "Linear",
            "linear",
            "product",
            "side_by_side",
            "normalised_relu",
            "FiLM",
        ],
        "hmp_pl.modules.networks.common.sightings": ["Sightings", "whose", "in_sight"],
    },
    also={
        nn.functional: ["linear", "relu", "layer_norm", "embedding_bag"],
        Tensor: ["relu", "relu_"],
        nn.Linear: ["forward"],
        nn.ReLU: ["forward"],
        nn.Sequential: ["forward"],
    },
)
CHECK_EVERY = 1024  # calls of an actor or a critic


class Kernels:
    """Decides between the kernels and PyTorch. An actor and its critic share one, so that they fall back together."""

    def __init__(self, spec: TeamSpec, settings: RelativeModelSettings) -> None:
        self.refusal = _ruled_out(settings) or misfit(spec) or DEFINITION.change()  # why PyTorch runs, for good
        self._structure = Structure()
        self._calls: dict[str, int] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A copy inherits the verdict, but not the modules: each copied one asks to be watched, and is checked anew."""
        return {"refusal": self._inspect(), "_structure": Structure(), "_calls": {}}

    def tables_for(self, network: Any, spec: TeamSpec) -> Tables | None:
        self.watch(network)
        return None if self.refusal else Tables(spec, network.features, passes.layers_of(network))

    def watch(self, network: nn.Module) -> None:
        if not (self.refusal or DEFINITION.defines(type(network))):
            self.refusal = f"{type(network).__name__} is a subclass"
        if not self.refusal:
            self._structure.add(network)

    def serve(self, network: nn.Module, *inputs: Any) -> bool:
        """Whether `run` may stand in for the network's Python code in this call."""
        if steps_aside(inputs[0]):
            return False
        refusal = self.refusal or unsuited(*inputs[:2]) or self._inspect() or self._compare(network, _masked(*inputs))
        return _report(refusal)

    def run(self, network: nn.Module, *inputs: Any) -> Tensor:
        return passes.in_kernels(network, passes.weights_of(network), _masked(*inputs))

    def pack(self, actor: Any) -> PackedActor | None:
        """The Python code is inspected now, and not at each call; results are compared as often as ever."""
        weights = None if self._inspect() else passes.weights_of(actor)
        if not weights or are_fixed(weights[0]) or torch.is_autocast_enabled("cpu"):
            return None
        packed = _call.PackedWeights(_call.VARIANTS[0], actor.tables, weights, actor.modulation is not None)
        name = type(actor).__name__
        _report(None)

        def logits(observation: Observation[Array], table: Array, index: Array, samples: Array) -> Array | None:
            if self.refusal or self._calls.get(name, 0) % CHECK_EVERY == 0:
                return None  # `serve` makes the comparison
            self._calls[name] += 1
            return packed.logits(passes.threads_for(len(samples)), observation, table, index, samples)

        return logits

    def _inspect(self) -> str | None:
        self.refusal = self.refusal or DEFINITION.change() or self._structure.change()
        return self.refusal

    def _compare(self, network: nn.Module, inputs: passes.Inputs) -> str | None:
        name = type(network).__name__
        calls = self._calls.get(name, 0)
        if calls % CHECK_EVERY == 0:
            if not (inputs[2].any() if len(inputs) == 3 else inputs[0].alive.numel()):
                return None  # there is nothing to compare until the next call
            if not agrees(network, inputs):
                self.refusal = f"the kernels disagree with {name}"
        self._calls[name] = calls + 1
        return self.refusal


def steps_aside(observation: Observation[Tensor]) -> bool:
    """Whether the Python code is being traced, or runs on a device for which there are no kernels."""
    return torch.compiler.is_compiling() or are_fixed(observation.alive) or torch._C._is_tracing()


def _masked(observation: Observation[Tensor], context: Any, *acting: Tensor | None) -> passes.Inputs:
    return (observation, context, as_mask(acting[0], observation.alive)) if acting else (observation, context)


def _report(refusal: str | None) -> bool:
    fast_paths.report("network", is_fast=not refusal, detail=refusal or f"{_call.VARIANTS[0]} kernels")
    return not refusal


def _ruled_out(settings: RelativeModelSettings) -> str | None:
    if not settings.compiled:
        return "model.compiled is false"
    if settings.entity_width % _call.WIDTH_STEP or settings.width % _call.WIDTH_STEP:
        return f"a width is not a multiple of {_call.WIDTH_STEP}"
    return None


def misfit(spec: TeamSpec) -> str | None:
    assert spec.geometry is not None
    if not _call.VARIANTS:
        return "this build has no kernels"
    if len(spec.heads) != 1 or not {0, 1} <= set(spec.geometry.row_sides):
        return "the kernels need one action head and two sides"
    return None


def unsuited(observation: Any, context: Any) -> str | None:
    """Why this one call needs PyTorch, if it does."""
    if torch.is_autocast_enabled("cpu") or torch._C._are_functorch_transforms_active():
        return "autocast or a transform of torch.func is active"
    if torch.is_grad_enabled():
        blocks = observation.entities, observation.own, observation.state, *([context.table] if context else [])
        if any(block.requires_grad for block in blocks):
            return "an input needs a gradient"
    return None
