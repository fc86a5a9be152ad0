"""Other people's Gymnasium environments as a kind of environment."""

from hmp_pl.envs.gymnasium.settings import is_gymnasium_id
from hmp_pl.envs.kind import Stored
from hmp_pl.envs.pettingzoo.kind import PettingZooKind
from hmp_pl.system.extras import require_gymnasium


class GymnasiumKind(PettingZooKind):
    def require_extra(self) -> None:
        require_gymnasium()

    def has_one_team(self, stored: Stored) -> bool | None:
        return stored.get("env.teams") == "auto" or super().has_one_team(stored)  # all are called `agent`

    def nearest_preset(self, stored: Stored) -> list[str]:
        # Hydra would evaluate whatever else a file holds.
        return ["env=gymnasium", f"env.id='{name}'" if is_gymnasium_id(name := stored.get("env.id")) else "env.id=None"]
