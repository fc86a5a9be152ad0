from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.realm.settings import RealmSettings

class Kernel:
    def __init__(
        self,
        settings: RealmSettings,
        observations: Observation[Array],
        *,
        realms: Array,
        tiles: Array,
        agents: Array,
        outcomes: Array,
        orders: Array,
        scripts: Array,
        planes: Array,
    ) -> None: ...
    def step(self, worker: int, start: int, stop: int) -> None: ...
    def refresh(self, *, birth: bool = False) -> None: ...
