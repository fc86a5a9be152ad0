"""What it takes to record and draw a kind of environment. `replay/catalogue.py` lists those that can be."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import torch
from pydantic import BaseModel

from hmp_pl.datamodules.rollout.plans import Plan
from hmp_pl.envs.observation import Observation
from hmp_pl.tensors.records import Context

ValueFunction = Callable[[Observation[torch.Tensor], Context], torch.Tensor]

DEFAULT_TICKS = 400  # that are recorded of a world that never ends


class AnyReplay(Protocol):
    """What all formats share."""

    @property
    def format(self) -> str: ...

    @property
    def title(self) -> str: ...

    @property
    def caption(self) -> str: ...

    def to_json(self) -> bytes: ...

    def model_copy(self, *, update: Mapping[str, Any]) -> Self: ...


@dataclass(frozen=True)
class Take:
    """What to record: the episode that evaluation with this plan and seed numbers the same."""

    plan: Plan
    seed: int
    title: str
    labels: Sequence[Mapping[int, str]]  # for each team, what each of its policy ids is
    values: Mapping[int, ValueFunction]  # the critics, by team
    names: Sequence[str] | None = None  # of the teams' players; by default from `labels`
    episode: int = 0
    ticks: int | None = None  # of a world that never ends; None is a glimpse, such as training can afford


class Viewer(Protocol):
    """A `task` is the settings of the kind that it is registered for, and a `replay` is of its `model`."""

    name: str  # its own controls are NAME_views.html and NAME_views.js in `replay/viewer/`
    scripts: Sequence[str]  # its other files there, in order, which define the names that the player calls

    @property
    def model(self) -> type[BaseModel]:
        """The stored format, with defaults for `format` and `format_version`."""

    def check(self, task: Any, *, ticks: int | None, teammates: bool) -> None:
        """Refuses the flags that have no place."""

    def title(self, names: Sequence[str], side: int) -> str: ...

    def record(self, task: Any, take: Take) -> AnyReplay: ...

    def framing(self, replay: Any) -> list[Any] | None:
        """Where the page's camera looks in each frame, if it follows the action."""

    def gif(self, replay: Any) -> bytes:
        """Needs the plots extra."""

    def summarise(self, replay: Any) -> tuple[dict[str, Any], str]:
        """For --json, and in words."""
