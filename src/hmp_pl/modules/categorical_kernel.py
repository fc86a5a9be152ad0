"""The compiled twin of `categorical.by_head`, which serves only while it does what that code says."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hmp_pl.cpu.definitions import Definition
from hmp_pl.cpu.fast_paths import Guard
from hmp_pl.modules import _categorical

# The code that the kernel was written from. Give a module its new digest only once the kernel follows the edit.
DEFINITION = Definition(
    {"hmp_pl.modules.categorical": "87522dc9d4b4", "hmp_pl.tensors.records": "48b377081c11"},
    only={"hmp_pl.tensors.records": ["log_probs_by_head"]},
)
GUARD = Guard("log_probs", DEFINITION, check_every=256)
_NUM_CHECKED = 64  # samples
_TOLERANCE = 1e-4

Outputs = tuple[list[Tensor], list[Tensor]]
ByHead = Callable[[Tensor, Tensor, Tensor, Sequence[int]], Outputs]


def serve(definition: ByHead, logits: Tensor, legal: Tensor, actions: Tensor, sizes: Sequence[int]) -> Outputs | None:
    """None leaves the work to `definition`."""
    inputs = logits, legal, actions, sizes
    agrees = functools.partial(_agrees, definition, *inputs) if len(logits) else None
    return _run(definition, *inputs) if GUARD.allows(_unsuited(*inputs), agrees) else None


def _unsuited(logits: Tensor, legal: Tensor, actions: Tensor, sizes: Sequence[int]) -> str | None:
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
        return "torch.compile or a transform of torch.func is active"
    if not logits.is_cpu or (logits.dtype, legal.dtype, actions.dtype) != (torch.float32, torch.bool, torch.int64):
        return "the kernel takes only float32 on a CPU"
    if not (logits.shape == legal.shape == (len(actions), sum(sizes)) and actions.shape[1:] == (len(sizes),)):
        return "the shapes do not fit"
    return None


def _run(definition: ByHead, logits: Tensor, legal: Tensor, actions: Tensor, sizes: Sequence[int]) -> Outputs:
    heads: Any = [(logits, legal, actions)]
    if len(sizes) > 1:
        heads = zip(logits.split(list(sizes), 1), legal.split(list(sizes), 1), actions.split(1, 1), strict=True)
    log_prob, entropy = zip(*(_Head.apply(*head, definition) for head in heads), strict=True)
    return list(log_prob), list(entropy)


def _array(tensor: Tensor) -> np.ndarray:
    return np.ascontiguousarray(tensor.detach().numpy())


class _Head(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, legal: Tensor, actions: Tensor, definition: ByHead) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(logits, legal, actions)
        ctx.definition, ctx.kept = definition, np.empty(2 * (logits.numel() + len(logits)), np.float32)
        outputs = logits.new_empty(len(logits)), logits.new_empty(len(logits))
        inputs = _array(logits), _array(legal), _array(actions), ctx.kept
        _categorical.forward(torch.get_num_threads(), *inputs, outputs[0].numpy(), outputs[1].numpy())
        return outputs

    @staticmethod
    def backward(ctx: Any, d_log_prob: Tensor, d_entropy: Tensor) -> tuple[Tensor, None, None, None]:
        logits, legal, actions = ctx.saved_tensors
        if torch.is_grad_enabled():  # with `create_graph`, the gradient must itself be differentiable
            (log_prob,), (entropy,) = ctx.definition(logits, legal, actions, logits.shape[1:])
            (d_logits,) = torch.autograd.grad([log_prob, entropy], logits, [d_log_prob, d_entropy], create_graph=True)
        else:
            d_logits, given = logits.new_empty(logits.shape), (_array(d_log_prob), _array(d_entropy))
            _categorical.backward(torch.get_num_threads(), _array(actions), ctx.kept, *given, d_logits.numpy())
        return d_logits, None, None, None


@torch.inference_mode(False)
@torch.enable_grad()
def _agrees(definition: ByHead, logits: Tensor, legal: Tensor, actions: Tensor, sizes: Sequence[int]) -> bool:
    some = slice(None, None, max(1, len(logits) // _NUM_CHECKED))
    logits, legal, actions = (block.detach()[some].clone() for block in (logits, legal, actions))
    inputs, results = (logits.requires_grad_(), legal, actions, sizes), []
    for log_prob, entropy in _run(definition, *inputs), definition(*inputs):
        output = torch.stack([*log_prob, *entropy])
        d_output = torch.linspace(-1, 2, output.numel()).view_as(output)
        results.append(
            torch.cat([output.detach().flatten(), torch.autograd.grad(output, logits, d_output)[0].flatten()])
        )
    found, expected = results
    if not expected.isfinite().all():
        return not found.isfinite().all()  # a broken network, which its user will hear of anyway
    return found.shape == expected.shape and torch.allclose(found, expected, rtol=_TOLERANCE, atol=_TOLERANCE)
