"""Writes a trained actor as an ONNX file, for use without hmp_pl."""

import json
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

import onnx

import hmp_pl
from hmp_pl.errors import UserError
from hmp_pl.inference import agreement, graph
from hmp_pl.inference.policy import TrainedPolicy, find_network
from hmp_pl.runs.players import SavedActor
from hmp_pl.system.files import write_atomically
from hmp_pl.tensors.distributions import has_own_distribution

_LIBRARIES = {"", "torch", "sympy", "numpy", "onnx", "onnx_ir", "onnxscript", "onnxruntime", *sys.stdlib_module_names}


@dataclass(frozen=True)
class Exported:
    inputs: list[str]
    outputs: list[str]
    decisions_checked: int


def _metadata(saved: SavedActor, policy: TrainedPolicy) -> dict[str, str]:
    spec = policy.spec
    plain = {
        "task": policy.task.name,
        "side": policy.side,
        "model": saved.checkpoint.config.learner(saved.team).model.name,
        "run_id": saved.checkpoint.run_id,
    }
    lists = {
        "action_names": [head.names for head in spec.heads],
        "head_sizes": spec.head_sizes,
        "used_with": [head.used_with for head in spec.heads],
        "bounds": [head.plain_bounds for head in spec.heads],
        "agent_types": [spec.type_names[kind] for kind in spec.agent_types],
        "agent_names": spec.agent_names,
        "observation_parts": spec.observation_parts,
        "action_parts": spec.action_parts,
    }
    return {key: str(value) for key, value in plain.items()} | {key: json.dumps(one) for key, one in lists.items()}


def _in_one_line(error: BaseException) -> str:
    """The root cause, and the last line of the network's own code that led to it."""
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, agreement.Disagreement):
        return str(error)
    if "Constraints violated (worlds)" in str(error):
        return "the network's code turns the number of worlds into a plain number, as int(), range() or a loop does"
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES
        and frame.f_globals.get("__package__") != __package__
    ]
    place = " at {}:{}".format(*frames[-1]) if frames else ""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}{place}: {first_line:.200}"


def export_policy(player: str, path: Path, side: int | None = None) -> Exported:
    """Writes nothing unless the graph decides as the network does."""
    saved = find_network(player, side)
    policy = TrainedPolicy(saved, side)
    if has_own_distribution(policy.actor):
        raise UserError(f"cannot export '{player}', whose actor has a distribution of its own; use load_policy")
    observations = agreement.real_observations(policy)
    try:
        model = graph.trace(policy, observations[-1])
        model.producer_name, model.producer_version = "hmp_pl", hmp_pl.__version__
        onnx.helper.set_model_props(model, _metadata(saved, policy))
        content = model.SerializeToString()
        decisions = agreement.check(content, policy, observations)
    except Exception as error:  # neither the exporter's errors nor onnxruntime's share a narrower base
        raise UserError(f"cannot export '{player}', so nothing was written: {_in_one_line(error)}") from error
    write_atomically(path, content)
    return Exported([one.name for one in model.graph.input], [one.name for one in model.graph.output], decisions)
