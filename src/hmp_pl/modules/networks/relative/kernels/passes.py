"""The kernels' forward and backward passes, as an ordinary differentiable call."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hmp_pl.envs.observation import Observation
from hmp_pl.modules.networks.relative.kernels import _call
from hmp_pl.tensors.records import Context

# In the order of task.h.
ACTOR_LAYERS = ("encode", "gather", "recall", "mix", "ask", "score", "choose")
CRITIC_LAYERS = ("encode", "refine", "gather", "mix", "value")

_MIN_AGENTS_PER_THREAD = 48  # a block of the kernels

Inputs = tuple[Observation[Tensor], Context] | tuple[Observation[Tensor], Context, Tensor]  # a critic's or an actor's


def layers_of(network: nn.Module) -> list[Any]:
    # Through the dictionaries, since a module's attributes take a microsecond each.
    children: dict[str, Any] = network._modules
    layers = [children[name] for name in (ACTOR_LAYERS if "choose" in children else CRITIC_LAYERS)]
    if "modulation" in children:
        first, _, second = children["modulation"].generate
        layers += first, second
    return layers


def weights_of(network: nn.Module) -> list[Tensor]:
    return [layer._parameters[name] for layer in layers_of(network) for name in ("weight", "bias")]


def threads_for(num_agents: int) -> int:
    return max(1, min(torch.get_num_threads(), num_agents // _MIN_AGENTS_PER_THREAD))


def indices_of(mask: Tensor) -> Tensor:
    """What `marked` gives, through numpy, which is several times quicker at it."""
    return torch.from_numpy(np.flatnonzero(mask.numpy()))


def in_pytorch(network: nn.Module, weights: Sequence[Tensor], inputs: Inputs) -> Tensor:
    """What the Python definition gives with `weights` in the place of the network's own."""

    def stand_in(module: Any) -> Any:
        other = object.__new__(type(module))
        vars(other).update(
            vars(module),
            _modules={name: stand_in(child) for name, child in module._modules.items()},
            _buffers={name: table.clone() for name, table in module._buffers.items()},  # out of inference mode
        )
        return other

    plain = stand_in(network)
    plain.kernels = SimpleNamespace(serve=lambda *_: False)
    for layer, weight, bias in zip(layers_of(plain), weights[::2], weights[1::2], strict=True):
        layer._parameters = {"weight": weight, "bias": bias}
    return plain.forward(*inputs)


def in_kernels(network: Any, weights: Sequence[Tensor], inputs: Inputs) -> Tensor:
    """An actor's logits [sample, action], or a critic's values [env, agent]."""
    observation, context, *acting = inputs
    samples = indices_of(acting[0]) if acting else None
    has_hyper_network = network.modulation is not None
    call = _call.Call(_call.VARIANTS[0], network.tables, weights, has_hyper_network, observation, context, samples)
    threads = threads_for(observation.alive.numel() if samples is None else samples.numel())
    if torch.is_grad_enabled() and any(one.requires_grad for one in weights):
        output = _Pass.apply(call, threads, network, inputs, *weights)
    else:
        output = call.forward(threads, learns=False)
    return output if acting else output[:, None].expand(observation.alive.shape)


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, call: _call.Call, threads: int, network: nn.Module, inputs: Inputs, *weights: Tensor
    ) -> Tensor:
        ctx.save_for_backward(*weights)
        ctx.call, ctx.threads, ctx.network, ctx.inputs = call, threads, network, inputs
        return call.forward(threads, learns=True)

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        weights = ctx.saved_tensors  # raises if one has been changed since the forward pass
        if not torch.is_grad_enabled():
            return None, None, None, None, *ctx.call.backward(ctx.threads, d_output)
        # With `create_graph`, the gradients must themselves be differentiable.
        output = in_pytorch(ctx.network, weights, ctx.inputs)
        output = output[:, 0] if d_output.dim() == 1 else output
        wanted = [one for one in weights if one.requires_grad]
        found = iter(torch.autograd.grad(output, wanted, d_output, create_graph=True))
        return None, None, None, None, *(next(found) if one.requires_grad else None for one in weights)
