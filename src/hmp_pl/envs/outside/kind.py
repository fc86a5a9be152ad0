"""Other people's PettingZoo games and Gymnasium environments as kinds of environment."""

from pathlib import Path

from hmp_pl.envs.kind import EnvKind, Stored
from hmp_pl.envs.outside.settings import PettingZooSettings, is_gymnasium_id
from hmp_pl.envs.protocol import Env
from hmp_pl.system.extras import require_extra


class PettingZooKind(EnvKind[PettingZooSettings]):
    def open(self, settings: PettingZooSettings, *, threads: int, log_dir: Path | None, rollout_steps: int) -> Env:
        require_extra(settings.kind, f"env={settings.kind}")
        from hmp_pl.envs.outside.env import PettingZooEnv

        return PettingZooEnv(settings, threads=threads, rollout_steps=rollout_steps)

    def evaluation_worlds(self, settings: PettingZooSettings, episodes: int) -> int:
        return min(episodes, settings.num_envs)

    def without_servers(self, settings: PettingZooSettings) -> PettingZooSettings:
        return settings.model_copy(update={"workers": "auto"})

    def has_one_team(self, stored: Stored) -> bool | None:
        if (teams := stored.get("env.teams")) == "auto":
            return None
        return teams == "together" or (isinstance(teams, list) and len(teams) == 1)

    def nearest_preset(self, stored: Stored) -> list[str]:
        # Hydra would evaluate whatever else a file holds.
        is_module = all(part.isidentifier() for part in str(stored.get("env.id")).split("."))
        return ["env=pettingzoo", f"env.id={stored.get('env.id') if is_module else None}"]


class GymnasiumKind(PettingZooKind):
    def has_one_team(self, stored: Stored) -> bool | None:
        return stored.get("env.teams") == "auto" or super().has_one_team(stored)  # all are called `agent`

    def nearest_preset(self, stored: Stored) -> list[str]:
        # Hydra would evaluate whatever else a file holds.
        return ["env=gymnasium", f"env.id='{name}'" if is_gymnasium_id(name := stored.get("env.id")) else "env.id=None"]
