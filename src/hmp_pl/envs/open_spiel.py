"""A turn-based OpenSpiel game as a PettingZoo environment: `env.id=hmp_pl.envs.open_spiel env.kwargs.game=NAME`."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from hmp_pl.errors import UserError, unknown_name
from hmp_pl.system.extras import require_extra

_PARAMETERS = ". Give its parameters as keys, as in env.kwargs.players=3"


def load_game(game: str = "kuhn_poker", **parameters: Any) -> Any:
    require_extra("open_spiel", "an OpenSpiel game")
    import pyspiel

    if game not in pyspiel.registered_names():
        raise UserError(
            f"{unknown_name('OpenSpiel game', game, pyspiel.registered_names())}{_PARAMETERS * ('(' in game)}"
        )
    loaded = pyspiel.load_game(game, parameters)
    kind = loaded.get_type()
    has_tensors = kind.provides_information_state_tensor or kind.provides_observation_tensor
    if kind.dynamics != pyspiel.GameType.Dynamics.SEQUENTIAL or not has_tensors:
        raise UserError(f"OpenSpiel's {game} must be turn-based, and have information state or observation tensors")
    return loaded


def _recalls(game: Any) -> bool:
    return bool(game.get_type().provides_information_state_tensor)


def seen_by(state: Any, player: int) -> dict[str, Any]:
    mask = np.zeros(state.num_distinct_actions(), np.int8)
    if state.current_player() == player:
        mask[state.legal_actions()] = 1
    seen = state.information_state_tensor if _recalls(state.get_game()) else state.observation_tensor
    return {"observation": np.array(seen(player), np.float32), "action_mask": mask}


class OpenSpielEnv(AECEnv):  # type: ignore[misc]
    """An agent sees its information state, or failing that its observation. Chance moves are played in between."""

    metadata: ClassVar[dict[str, Any]] = {"name": "open_spiel"}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__()
        self._game, self._rng = load_game(**kwargs), np.random.default_rng()
        self.possible_agents = [f"player_{number}" for number in range(self._game.num_players())]
        self._actions = spaces.Discrete(count := self._game.num_distinct_actions())
        game = self._game
        size = game.information_state_tensor_size() if _recalls(game) else game.observation_tensor_size()
        seen = spaces.Box(-np.inf, np.inf, (size,), np.float32)
        self._observations = spaces.Dict({"observation": seen, "action_mask": spaces.Box(0, 1, (count,), np.int8)})

    def observation_space(self, agent: str) -> spaces.Dict:
        return self._observations

    def action_space(self, agent: str) -> Any:
        return self._actions

    def observe(self, agent: str) -> dict[str, Any]:
        return seen_by(self._state, self.possible_agents.index(agent))

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._state, self.agents = self._game.new_initial_state(), list(self.possible_agents)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._returns = np.zeros(len(self.agents))
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, Any] = {agent: {} for agent in self.agents}
        self._move_on()

    def step(self, action: int | None) -> None:
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._state.apply_action(action)
        self._move_on()
        self._accumulate_rewards()

    def _move_on(self) -> None:
        state = self._state
        while state.is_chance_node():
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(outcomes[np.searchsorted(np.cumsum(chances[:-1]), self._rng.random(), side="right")])
        before, self._returns = self._returns, np.array(state.returns())
        self.rewards = dict(zip(self.agents, (self._returns - before).tolist(), strict=True))
        self.terminations = dict.fromkeys(self.agents, state.is_terminal())
        self.agent_selection = self.agents[max(0, state.current_player())]


env = OpenSpielEnv
