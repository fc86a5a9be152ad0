"""The true NashConv of a policy, in an OpenSpiel game that is small enough to walk."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from hmp_pl.datamodules.rollout.plans import Networks
from hmp_pl.datamodules.rollout.slots import call_actor
from hmp_pl.envs.catalogue import EnvSettings
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.inference.policy import TrainedPolicy, find_network
from hmp_pl.system.extras import require_extra
from hmp_pl.tensors.distributions import has_own_distribution
from hmp_pl.tensors.records import Context, log_probs_by_head, memory_size

MAX_HISTORIES = 100_000
_MODULE = "hmp_pl.envs.open_spiel"


class ExactGame:
    """`asker` is the flag or the key that errors name."""

    def __init__(self, task: EnvSettings, asker: str) -> None:
        if getattr(task, "id", None) != _MODULE:
            raise UserError(f"{asker} needs an OpenSpiel game such as env=kuhn_poker, which {task.name} is not")
        require_extra("open_spiel", "an OpenSpiel game")
        from open_spiel.python import policy

        from hmp_pl.envs.open_spiel import load_game

        self._game, self._asker = load_game(**task.model_dump()["kwargs"]), asker
        self._require_small()
        self._table = policy.TabularPolicy(self._game)  # uniform, as `random` is

    def _require_small(self) -> None:
        if not self._game.get_type().provides_information_state_string:
            raise UserError(f"{self._asker} needs information states, and this game has none")
        open_states = [self._game.new_initial_state()]
        for _ in range(MAX_HISTORIES):
            if not open_states:
                return
            state = open_states.pop()
            open_states += map(state.child, state.legal_actions())
        raise UserError(
            f"{self._asker} walks the whole game, and this one is past the limit of {MAX_HISTORIES:,} histories"
        )

    def require_plain(self, actor: Any, spec: TeamSpec) -> None:
        if memory_size(actor):
            raise UserError(f"{self._asker} needs a policy without memory; an information state already holds the past")
        if has_own_distribution(actor) or spec.num_agents > 1:
            raise UserError(f"{self._asker} needs an actor that gives logits, in a team of one (env.teams=apart)")

    def nash_conv(self, actor_of: Callable[[int], tuple[Any, TeamSpec]] | None, *, sample: bool) -> float:
        """What the players would gain in all by each switching to its best response. It is 0 at a Nash equilibrium."""
        from open_spiel.python.algorithms import exploitability

        table = self._table
        for seat in range(self._game.num_players()):
            if actor_of:
                rows = [row for row, state in enumerate(table.states) if state.current_player() == seat]
                chances = self._probabilities(*actor_of(seat), seat, [table.states[row] for row in rows])
                table.action_probability_array[rows] = (
                    chances if sample else np.eye(chances.shape[1])[chances.argmax(1)]
                )
        return float(exploitability.nash_conv(self._game, table))

    def _probabilities(self, actor: Any, spec: TeamSpec, seat: int, states: list[Any]) -> Array:
        """[state, action]"""
        from hmp_pl.envs.open_spiel import seen_by

        self.require_plain(actor, spec)
        seen, blank = [seen_by(state, seat) for state in states], spec.blank(len(states))
        own, legal = (np.array([[one[part]] for one in seen]) for part in ("observation", "action_mask"))
        own = np.pad(own, [(0, 0), (0, 0), (0, 1)], constant_values=1)  # it is the agent's turn
        observation = replace(blank, own=own, legal=legal > 0, alive=~blank.alive).map(torch.from_numpy)
        context = Context.of(torch.ones(len(states), spec.num_types), torch.tensor(spec.agent_types))
        device = next(actor.parameters(), context.table).device
        logits, _ = call_actor(actor, observation, context, observation.alive, Networks(device))
        return log_probs_by_head(logits.double(), observation.legal[:, 0], spec.head_sizes)[0].exp().numpy()


def nash_conv(player: str, task: EnvSettings, *, sample: bool) -> float:
    def actor_of(seat: int) -> tuple[Any, TeamSpec]:
        trained = TrainedPolicy(find_network(player, seat), seat)
        if trained.task.model_dump().get("kwargs") != task.model_dump()["kwargs"]:
            raise UserError(f"'{player}' was trained on another game than {task.name}")
        return trained.actor, trained.spec

    return ExactGame(task, "--exact").nash_conv(None if player == "random" else actor_of, sample=sample)
