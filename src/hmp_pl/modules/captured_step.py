"""A learner's gradient step as a graph, which is now and then held against the eager step."""

import copy
import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from hmp_pl.modules.gradient import Gradient
from hmp_pl.modules.learner import Learner
from hmp_pl.modules.optimizers import capturable, parameters_of, why_not_capturable
from hmp_pl.tensors.capture import Capture
from hmp_pl.tensors.compiling import describe_failure

_COMPARE_EVERY = 2048  # steps
# Of the terms and of the gradient, each as one vector. Rounding alone can put a sample on the other side of a clip.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 0.05, 1e-3
_BFLOAT16_MARGIN = 8  # times the error that bfloat16 causes in the eager step
_MOST_CHANGES = 3  # of the settings, in successive updates


class CapturedStep:
    """Serves while `capture.is_on`. The optimisers are torch's own, and not Lightning's wrappers."""

    def __init__(self, learner: Learner, optimizers: Sequence[Optimizer], refusal: str | None = None) -> None:
        self._learner, self.optimizers, self._parameters = learner, optimizers, parameters_of(*optimizers)
        self.capture = capture = Capture("learning", learner.device, refusal or why_not_capturable(optimizers))
        self._was_on = capture.is_on
        learner.run_compiled = lambda function: capture.compile(function)  # a copy of the learner copies no graph
        self._rates = [torch.zeros((), device=learner.device) for one in optimizers for _ in one.param_groups]
        self._filled_rates: list[float] = []
        self._minibatches: dict[Hashable, tuple[Any, list[Tensor]]] = {}  # what the graphs read, by layout
        self._runs: defaultdict[Hashable, int] = defaultdict(int)  # of each graph
        self._settings, self._states = learner.settings, self._state_tensors()
        self._changed_in: list[int] = []

    @property
    def failure(self) -> str | None:
        """Why it has fallen back, if it began by compiling."""
        return self.capture.refusal if self._was_on else None

    def step(self, minibatch: Any) -> None:
        self._follow_changes()
        fixed, layout = self._fixed_copy(minibatch)
        key = layout, self._learner.step_flags, self._options()
        runs = self._runs[key] = self._runs[key] + 1
        run = functools.partial(self.capture.run, functools.partial(self._descend, fixed), key)
        try:
            # A graph's first run compiles, and its second is the first replay.
            gradient = self._compared(run, fixed) if self.capture.is_on and runs % _COMPARE_EVERY == 2 else run()
        except Exception as error:  # a mistake in the learner itself is raised again by the eager step
            if not self.capture.is_on:
                raise
            self.capture.refuse(describe_failure(error))
            gradient = run()
        for weights, part in zip(self._parameters, gradient.parts, strict=True):
            weights.grad = part
        self._states = self._state_tensors()
        self._learner.end_step(gradient)

    def _state_tensors(self) -> list[Tensor]:
        states = (one for optimizer in self.optimizers for state in optimizer.state.values() for one in state.values())
        return [one for one in states if isinstance(one, Tensor)]

    def _descend(self, minibatch: Any) -> Gradient:
        gradient = self._learner.find_gradient(minibatch, self._parameters)
        with capturable(self.optimizers, self._rates):
            for optimizer in self.optimizers:
                optimizer.step()
        return gradient

    def _options(self) -> tuple[Any, ...]:
        """A graph holds them as they were, and a scheduler may change any."""
        groups = ((group, one.defaults) for one in self.optimizers for group in one.param_groups)
        return tuple(repr(group.get(name)) for group, names in groups for name in names if name != "lr")

    def _follow_changes(self) -> None:
        """Fills in the rates, and drops the graphs when a key has been tuned or an optimiser's state replaced."""
        learner = self._learner
        if (rates := [group["lr"] for one in self.optimizers for group in one.param_groups]) != self._filled_rates:
            self._filled_rates = rates
            for tensor, rate in zip(self._rates, rates, strict=True):
                tensor.fill_(rate)
        is_tuned = learner.settings is not self._settings and learner.settings != self._settings
        if is_tuned or list(map(id, self._state_tensors())) != list(map(id, self._states)):
            self.capture.forget()
            self._runs.clear()
        self._settings = learner.settings
        if is_tuned:
            self._changed_in = [*self._changed_in, learner.progress.update][-_MOST_CHANGES:]
            if len(self._changed_in) == _MOST_CHANGES > learner.progress.update - self._changed_in[0]:
                self.capture.refuse("its settings change in every update; keep a schedule in a tensor")

    def _fixed_copy(self, minibatch: Any) -> tuple[Any, Hashable]:
        """The minibatch in the tensors that graphs read, and all else that tells it from another."""
        leaves = list(_leaves(minibatch))
        tensors = [one for one in leaves if isinstance(one, Tensor)]
        layout = tuple((one.shape, one.dtype) if isinstance(one, Tensor) else one for one in leaves)
        for one in leaves:
            if isinstance(one, Tensor) and (one.requires_grad or one.device != self._rates[0].device):
                self.capture.refuse("its minibatch has a tensor that needs a gradient, or is on another device")
            elif not isinstance(one, Tensor | type | str | int | float | None):
                self.capture.refuse(f"its minibatch holds a {type(one).__name__}, which is no tensor")
        if not self.capture.is_on:
            return minibatch, None
        if layout not in self._minibatches:
            fixed = _mapped(minibatch, lambda one: one.new_empty(one.shape))
            self._minibatches[layout] = fixed, [one for one in _leaves(fixed) if isinstance(one, Tensor)]
        fixed, places = self._minibatches[layout]
        for dtype in {one.dtype for one in tensors}:  # one kernel for each
            targets, sources = ([one for one in some if one.dtype is dtype] for some in (places, tensors))
            torch._foreach_copy_(targets, sources)
        return fixed, layout

    def _compared(self, run: Callable[[], Gradient], minibatch: Any) -> Gradient:
        """Takes the step. If it is not the eager one, it is taken back, and taken again eagerly."""
        learner = self._learner
        changing = [one.detach() for one in (*self._parameters, *learner.buffers(), *self._states)]
        before = [one.clone() for one in changing]

        def eager(*, mixed: bool) -> list[Tensor]:
            with _leaving_no_trace(learner):
                learner.has_mixed_precision = mixed
                vectors = self._vectors(learner.find_gradient(minibatch, self._parameters))
            torch._foreach_copy_(changing, before)
            return vectors

        exact = eager(mixed=False)
        expected = eager(mixed=True) if learner.has_mixed_precision else exact
        gradient = run()
        if self.capture.is_on and any(map(_differs, self._vectors(gradient), expected, exact)):
            torch._foreach_copy_(changing, before)
            self.capture.refuse("its graph gave another loss or gradient than its Python does")
            return run()
        return gradient

    def _vectors(self, gradient: Gradient) -> list[Tensor]:
        pairs = zip(self._parameters, gradient.parts, strict=True)
        parts = [(torch.zeros_like(weights) if part is None else part).flatten() for weights, part in pairs]
        return [torch.stack(gradient.terms), torch.cat(parts)]


def _differs(found: Tensor, expected: Tensor, exact: Tensor) -> bool:
    allowed = _RELATIVE_TOLERANCE * exact.norm() + _ABSOLUTE_TOLERANCE + _BFLOAT16_MARGIN * (expected - exact).norm()
    return found.shape != expected.shape or bool(allowed.isfinite() & ~((found - expected).norm() <= allowed))


@contextmanager
def _leaving_no_trace(learner: Learner) -> Iterator[None]:
    """Puts back the random state, and the modules' attributes, in which a loss may keep one of a graph's tensors."""
    attributes = [(vars(module), vars(module).copy()) for module in learner.modules()]
    with torch.random.fork_rng([learner.device] if learner.device.type == "cuda" else []):
        yield
    for now, before in attributes:
        now.update(before)


def _items(tree: Any) -> Any:
    """The keys and values of a dataclass, dict, list or tuple. Anything else gives None."""
    if is_dataclass(tree) and hasattr(tree, "__dict__"):
        return vars(tree).items()
    return tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list | tuple) else None


def _leaves(tree: Any) -> Iterator[Any]:
    """With the types and keys of the containers among them."""
    if isinstance(tree, Tensor) or (items := _items(tree)) is None:
        yield tree
        return
    yield type(tree)
    for key, value in items:
        yield key
        yield from _leaves(value)


def _mapped(tree: Any, change: Callable[[Tensor], Tensor]) -> Any:
    if (items := _items(tree)) is None:
        return change(tree) if isinstance(tree, Tensor) else tree
    values = {key: _mapped(value, change) for key, value in items}
    if isinstance(tree, list | tuple):
        return getattr(tree, "_make", type(tree))(values.values())
    other = copy.copy(tree)
    (other if isinstance(tree, dict) else vars(other)).update(values)
    return other
