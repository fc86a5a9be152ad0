"""Turns an actor's PyTorch definition into an ONNX graph that decides for a batch of worlds."""

import contextlib
import io
import logging
import warnings
from collections.abc import Iterator

import onnx
import torch
from torch import Tensor, nn

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.inference.policy import TrainedPolicy
from hmp_pl.inference.tracing import leaving_sizes_open
from hmp_pl.tensors.clipped_normal import ClippedNormal
from hmp_pl.tensors.records import Context, logits_and_memory, memory_size

OPSET = 18
_MAX_WORLDS = 2**20  # only for tracing, where the bounds on sizes would otherwise overflow 64 bits


class _Decision(nn.Module):
    def __init__(self, policy: TrainedPolicy) -> None:
        super().__init__()
        self.actor, self.forgets_the_dead = policy.actor, policy.forgets_the_dead
        self.head_sizes, self.ranges = policy.spec.head_sizes, policy.spec.ranges
        context = policy.context(1)
        self.context_table, self.context_index = nn.Buffer(context.table), nn.Buffer(context.index)

    def forward(self, blocks: dict[str, Tensor]) -> tuple[Tensor, ...]:
        observation = Observation(**blocks)
        worlds, agents = observation.alive.shape
        context = Context(self.context_table, self.context_index.expand(worlds, -1))
        # Every agent is computed and the idle ones are masked afterwards, so that no batch of agents is ever empty.
        with leaving_sizes_open(len(self.context_table)):
            logits, memory = logits_and_memory(self.actor, observation, context, torch.ones_like(observation.alive))
        picks, chances = self._by_head(logits.float().reshape(observation.legal.shape), observation.legal)
        acting = observation.to_act[..., None]
        actions = torch.where(acting, torch.stack(picks, dim=2), 0)
        probabilities = torch.where(acting, torch.cat(chances, dim=2), 0.0)
        if memory is None or (kept := observation.memory) is None:
            return actions, probabilities
        if self.forgets_the_dead:
            kept = torch.where(observation.alive[..., None], kept, 0.0)
        return actions, probabilities, torch.where(acting, memory.reshape(worlds, agents, kept.shape[2]), kept)

    def _by_head(self, logits: Tensor, legal: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The greedy actions, and the probabilities."""
        heads = torch.where(legal, logits, -torch.inf).split(list(self.head_sizes), dim=2)
        picks, chances = [head.argmax(dim=2) for head in heads], [head.softmax(dim=2) for head in heads]
        if self.ranges:
            normal, picks = ClippedNormal(logits, legal, self.ranges), [pick.double() for pick in picks]
            greedy, parameters = normal.action(), normal.parameters().float()
            for place, head in enumerate(self.ranges.heads.tolist()):
                picks[head], chances[head] = greedy[:, :, place], parameters[:, :, place]
        return picks, chances


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter logs remarks on its own internals, and prints whole graphs when it fails. Warnings are passed on."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stderr(io.StringIO()):
            warnings.filterwarnings("ignore", r"`isinstance\(treespec, LeafSpec\)` is deprecated")
            yield
    finally:
        logging.disable(before)
    for one in caught:
        warnings.showwarning(one.message, one.category, one.filename, one.lineno)


def _count_worlds_by_alive(graph: onnx.GraphProto) -> None:
    """The tracer takes the number from any block, which would make an input of one that the actor never reads."""
    blocks = {block.name for block in graph.input}
    for node in graph.node:
        axes = {attribute.name: attribute.i for attribute in node.attribute}
        if node.op_type == "Shape" and node.input[0] in blocks and axes == {"start": 0, "end": 1}:
            node.input[0] = "alive"


def _tidy(graph: onnx.GraphProto) -> None:
    """Drops what no output needs, unread blocks among it, and the tracer's notes, which hold this machine's paths."""

    def reads(node: onnx.NodeProto) -> list[str]:
        inner = (name for attribute in node.attribute for one in attribute.g.node for name in reads(one))
        return [*node.input, *inner]

    needed = {output.name for output in graph.output}
    for place in reversed(range(len(graph.node))):
        if needed.isdisjoint((node := graph.node[place]).output):
            del graph.node[place]
        else:
            needed.update(reads(node))
            node.ClearField("metadata_props")
    for values in (graph.input, graph.initializer):
        for place in reversed(range(len(values))):
            if values[place].name not in needed:
                del values[place]
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "worlds"
        value.ClearField("metadata_props")
    graph.ClearField("value_info")
    graph.ClearField("metadata_props")


def trace(policy: TrainedPolicy, example: Observation[Array]) -> onnx.ModelProto:
    """`example` has any memory, and two worlds or more, since the tracer takes a size of 1 to be fixed."""
    blocks = {name: torch.from_numpy(block) for name, block in example.blocks.items()}
    worlds = torch.export.Dim("worlds", max=_MAX_WORLDS)
    outputs = ["actions", "probabilities", *(["new_memory"] if memory_size(policy.actor) else [])]
    with _quietly():
        program = torch.export.export(
            _Decision(policy), (blocks,), dynamic_shapes=[{name: {0: worlds} for name in blocks}], strict=False
        )
        # A runtime optimises the graph as it loads it, in a fraction of the time.
        exported = torch.onnx.export(
            program, input_names=list(blocks), output_names=outputs, opset_version=OPSET, optimize=False, verbose=False
        )
    assert exported is not None
    model: onnx.ModelProto = exported.model_proto
    _count_worlds_by_alive(model.graph)
    _tidy(model.graph)
    return model
