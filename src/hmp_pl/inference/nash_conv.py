"""The true NashConv of a policy, in an OpenSpiel game that is small enough to walk."""

from dataclasses import replace
from typing import Any

import numpy as np

from hmp_pl.envs.catalogue import EnvSettings
from hmp_pl.errors import UserError
from hmp_pl.inference.policy import TrainedPolicy, find_network
from hmp_pl.system.extras import require_extra
from hmp_pl.tensors.records import memory_size

MAX_HISTORIES = 100_000
_MODULE = "hmp_pl.envs.open_spiel"


def nash_conv(player: str, task: EnvSettings, *, sample: bool) -> float:
    """What the players would gain in all by each switching to its best response. It is 0 at a Nash equilibrium."""
    if getattr(task, "id", None) != _MODULE:
        raise UserError(f"--exact needs an OpenSpiel game such as env=kuhn_poker, which {task.name} is not")
    require_extra("open_spiel", "an OpenSpiel game")
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability

    from hmp_pl.envs.open_spiel import load_game

    game = load_game(task.model_dump()["kwargs"].get("game", "kuhn_poker"))
    _require_small(game)
    table = policy.TabularPolicy(game)  # uniform, as `random` is
    for seat in range(game.num_players()) if player != "random" else ():
        rows = [row for row, state in enumerate(table.states) if state.current_player() == seat]
        trained = TrainedPolicy(find_network(player, seat), seat)
        if trained.task.model_dump().get("kwargs") != task.model_dump()["kwargs"]:
            raise UserError(f"'{player}' was trained on another game than {task.name}")
        chances = _probabilities(trained, [table.states[row] for row in rows])
        table.action_probability_array[rows] = chances if sample else np.eye(chances.shape[1])[chances.argmax(axis=1)]
    return float(exploitability.nash_conv(game, table))


def _require_small(game: Any) -> None:
    open_states = [game.new_initial_state()]
    for _ in range(MAX_HISTORIES):
        if not open_states:
            return
        state = open_states.pop()
        open_states += map(state.child, state.legal_actions())
    raise UserError(f"--exact walks the whole game, and this one is past the limit of {MAX_HISTORIES:,} histories")


def _probabilities(trained: TrainedPolicy, states: list[Any]) -> Any:
    """[state, action]"""
    from hmp_pl.envs.open_spiel import seen_by

    if memory_size(trained.actor):
        raise UserError("--exact needs a policy without memory; an information state already holds the past")
    env = trained.make_env()
    try:
        env.reset(0)
        blank = env.observe(trained.side).map(lambda block: np.repeat(block, len(states), axis=0))
    finally:
        env.close()
    seen = [seen_by(state, trained.side) for state in states]
    own, legal = (np.array([[one[part]] for one in seen]) for part in ("observation", "action_mask"))
    own = np.pad(own, [(0, 0), (0, 0), (0, 1)], constant_values=1)  # it is the agent's turn
    everyone = np.ones_like(blank.alive)
    return trained.probabilities(replace(blank, own=own, legal=legal > 0, alive=everyone, waiting=None))[:, 0]
