"""Brings the content of a checkpoint from an earlier release up to date."""

from typing import Any

from hmp_pl.config import Config
from hmp_pl.league.settings import MAIN


def gather_frozen_actors(callbacks: dict[str, Any], config: Config) -> dict[str, Any]:
    """From version 1, in which each league and the pool kept actors of their own, all of them PPO's."""
    actors: dict[int, Any] = {}
    held: dict[str, dict[int, int]] = {}
    for holder, state in callbacks.items():
        for number, saved in state.pop("actors", {}).items():
            team = 1 - config.side if holder == "pool" else int(holder.removeprefix("league/"))
            spec = config.learner(team).model_dump(mode="json", include={"algo", "model"})
            if holder == "pool":
                blueprint, saved = saved["blueprint"], saved["weights"]
                spec = {
                    "algo": spec["algo"] | {"hyper_network": blueprint["hyper_network"]},
                    "model": blueprint["model"],
                }
            actors[len(actors) + 1] = {"spec": spec, "team": team, "weights": saved}
            held.setdefault(holder, {})[number] = len(actors)
    return {"actors": actors, "held": held, "num_added": len(actors)}


def name_pool_learner(pool: dict[str, Any]) -> None:
    """From version 1, in which a pool had one learner."""
    for entry in pool["entries"]:
        entry |= {key: {MAIN: entry[key]} for key in ("recent", "uncredited")}
        entry["owner"] = None if entry["env_steps"] is None else MAIN
    pool |= {"playing": {MAIN: pool["playing"]}, "current": {"id": 0, "name": "current", "env_steps": None}}


def seat_rivals(content: dict[str, Any], config: Config) -> None:
    """From version 2, in which a league's further learner was a callback, with worlds of its own."""
    if "optimizer_states" not in content:
        return  # A file that is only played, such as a shipped player, holds the main learner alone.
    for number, name in enumerate(config.rivals):
        state = content["callbacks"][f"rival/{name}"]
        content["state_dict"] |= {f"rivals.{number}.{key}": one for key, one in state.pop("weights").items()}
        content["optimizer_states"] += state.pop("optimizers")
        data = state.pop("data")
        content["RolloutDataModule"]["warmup_updates"] += data["warmup_updates"]
        state["progress"] = data["progress"]
