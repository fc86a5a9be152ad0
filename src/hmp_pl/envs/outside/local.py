"""All the worlds, played in this process under a time limit."""

from collections.abc import Sequence
from contextlib import closing, suppress

from hmp_pl import streams
from hmp_pl.envs.outside.layout import Layout
from hmp_pl.envs.outside.settings import PettingZooSettings
from hmp_pl.envs.outside.watchdog import Watchdog
from hmp_pl.envs.outside.worlds import Report, Worlds
from hmp_pl.envs.protocol import Array
from hmp_pl.errors import EnvFailure


class LocalWorlds:
    def __init__(self, settings: PettingZooSettings, layout: Layout, count: int) -> None:
        self._watchdog = Watchdog(settings)
        self._worlds = Worlds(settings, layout, count, self._watchdog.progress)

    def reset(self, keys: streams.Keys, first_world: int) -> Report:
        self._watchdog.patience.first_world = first_world
        return self._watchdog.run(lambda: self._worlds.reset(keys))

    def step(self, actions: Sequence[Array]) -> Report:
        return self._watchdog.run(lambda: self._worlds.step(actions))

    def close(self) -> None:
        # A world that hung may hang again, and the first error is the one to report.
        with closing(self._watchdog), suppress(EnvFailure):
            self._watchdog.run(self._worlds.close)
