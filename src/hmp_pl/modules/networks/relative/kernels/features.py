"""`RelativeFeatures` with kernels, for the networks whose layers PyTorch runs."""

from dataclasses import astuple
from typing import Any

import torch
from torch import Tensor

from hmp_pl.cpu.fast_paths import Guard
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.common.history import History
from hmp_pl.modules.networks.common.layers import as_mask
from hmp_pl.modules.networks.common.runs import Runs
from hmp_pl.modules.networks.common.slots import ListedSlots, Slots
from hmp_pl.modules.networks.relative.features import RelativeFeatures, RelativeSightings
from hmp_pl.modules.networks.relative.kernels import DEFINITION, _call, misfit, steps_aside, unsuited
from hmp_pl.modules.networks.relative.kernels.passes import indices_of
from hmp_pl.modules.networks.relative.kernels.tables import Tables

SIGHTINGS_GUARD, UNITS_GUARD = (Guard("features", DEFINITION, check_every=512) for _ in range(2))
_NUM_CHECKED = 16  # worlds
_TOLERANCE = 1e-3
_DISTANCE_TO_FOES = 1  # the feature of a unit. Where it is tiny, rounding decides which way they lie


class CompiledFeatures(RelativeFeatures):
    """The kernels serve only while they do what the code of `RelativeFeatures` says."""

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__(spec)
        self._misfit = misfit(spec)
        self._tables = Tables(spec, self, [])
        self._as_built = self._settings()

    def _settings(self) -> list[Any]:
        """Numbers and tables, and any methods that stand in for those of `RelativeFeatures`."""
        methods = vars(self).keys() & vars(RelativeFeatures).keys() | vars(type(self)).keys() & {"_own", "_physics"}
        numbers = [one for one in vars(self).values() if type(one) in (int, tuple)]
        tables: list[Any] = list(self._buffers.values())
        readable = all(one.is_cpu and one.dtype is not torch.bfloat16 for one in tables)
        return [methods, numbers, readable and [one.numpy().tobytes() for one in tables]]

    def _unsuited(self, observation: Observation[Tensor]) -> str | None:
        if refusal := self._misfit or unsuited(observation, None):
            return refusal
        if (observation.entities.dtype, observation.views.dtype) != (torch.float32, torch.int16):
            return "the kernels take only float32"
        return None if type(self) is CompiledFeatures and self._settings() == self._as_built else "they were changed"

    def sightings(
        self, observation: Observation[Tensor], acting: Tensor | None, history: History | None = None
    ) -> RelativeSightings:
        def agrees() -> bool:
            mask = as_mask(acting, observation.alive)
            some = _some_worlds(mask)
            inputs = observation.map(lambda block: block[some]), mask[some]
            return _alike(astuple(self._sightings(*inputs)), astuple(RelativeFeatures.sightings(self, *inputs)))

        if history or steps_aside(observation) or not SIGHTINGS_GUARD.allows(self._unsuited(observation), agrees):
            return super().sightings(observation, acting, history)
        return self._sightings(observation, acting)

    def units(self, observation: Observation[Tensor]) -> tuple[Tensor, Slots]:
        def agrees() -> bool:
            some = _some_worlds(observation.alive)
            few = observation.map(lambda block: block[some])
            (found, found_sides), (expected, sides) = self._units(few), RelativeFeatures.units(self, few)
            clear = expected[:, _DISTANCE_TO_FOES] > 0.01
            return _alike(astuple(found_sides), astuple(sides)) and _alike(found[clear], expected[clear])

        if steps_aside(observation) or not UNITS_GUARD.allows(self._unsuited(observation), agrees):
            return super().units(observation)
        return self._units(observation)

    def _sightings(self, observation: Observation[Tensor], acting: Tensor | None) -> RelativeSightings:
        kernel = _call.Features(_call.VARIANTS[0], self._tables, self.num_sighting_features, observation)
        samples = acting if acting is not None and acting.dim() == 1 else indices_of(as_mask(acting, observation.alive))
        found: dict[str, Any] = kernel.sightings(observation.views, samples)
        by_agent, by_group = Runs(*found.pop("by_agent")), Runs(*found.pop("by_agent_and_group"))
        slots = ListedSlots(found.pop("slot"), sum(self.group_sizes), by_agent, by_group, self.num_groups)
        return RelativeSightings(slots=slots, **found)

    def _units(self, observation: Observation[Tensor]) -> tuple[Tensor, Slots]:
        kernel = _call.Features(_call.VARIANTS[0], self._tables, self.num_unit_features, observation)
        features, (side, starts) = kernel.units(observation.alive)
        num_units = sum(self.side_sizes)
        env, unit = map(torch.from_numpy, observation.entities.numpy(force=True)[:, :num_units, self.present].nonzero())
        return features, ListedSlots(unit, num_units, Runs(env, starts[::2].contiguous()), Runs(side, starts), 2)


def _some_worlds(agents: Tensor) -> Tensor:
    """The first world, which keeps a batch from being empty, and a few that have any of `agents`."""
    worlds = agents.any(dim=1).nonzero()[:, 0]
    return torch.cat([worlds.new_zeros(1), worlds[:: max(1, len(worlds) // _NUM_CHECKED)]])


def _alike(found: Any, expected: Any) -> bool:
    if isinstance(expected, tuple):
        return all(map(_alike, found, expected))
    if isinstance(expected, int):
        return found == expected
    if found.shape != expected.shape or not expected.is_floating_point():
        return torch.equal(found, expected)
    return not expected.isfinite().all() or torch.allclose(found, expected, rtol=_TOLERANCE, atol=_TOLERANCE)
