"""Where segments come from."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch

from hmp_pl.datamodules.rollout.collector import Segment, collect
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Plan, ScriptPlayer
from hmp_pl.datamodules.rollout.slots import call_actor
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.tensors.records import Context, log_probs_by_head
from hmp_pl.tensors.shapes import pick

_CHECK_EVERY = 256  # segments
_TOLERANCE = {False: 0.01, True: 0.1}  # of the mean error in a log-probability, without and with mixed precision


class Source(Protocol):
    def collect(self, plan: Plan, seed: int) -> dict[int, Segment]:
        """Each learning team's next segment. `seed` starts the worlds that have no episode under way."""

    def abandon(self) -> None:
        """Give up the episodes under way. Their returns were bootstrapped where the last segment ended."""

    def policies_in_play(self, team: int) -> set[int]:
        """This waits for the segment, and raises if a policy in it was not finite."""

    def state(self) -> Any:
        """Nested dicts and lists of arrays and plain values."""

    def restore(self, state: Any) -> None: ...


class LocalSource:
    """Acts in this process. The match's worlds are numbered from `first_world`."""

    def __init__(self, match: Match, teams: Sequence[int], num_steps: int, first_world: int = 0) -> None:
        self._match, self._first_world = match, first_world
        self._teams, self._num_steps = teams, num_steps
        self._seed: int | None = None  # of the match, which starts at the first collect, since that may start servers
        self._num_collected = 0

    def collect(self, plan: Plan, seed: int) -> dict[int, Segment]:
        if self._seed is None:
            self._match.start(seed, plan, self._first_world)
            self._seed = seed
        else:
            self._match.follow(plan)
        segments, capture = collect(self._match, self._teams, self._num_steps), self._match.capture
        if self._match.worlds.device.type == "cpu":  # another device is left to run, and `policies_in_play` asks later
            self._match.require_finite()
        # The second is the first replay.
        if capture.is_on and self._num_collected % _CHECK_EVERY < 2 and not self._agrees(segments, plan):
            capture.refuse("its compiled actor disagrees with the Python")
        self._num_collected += 1
        return segments

    def _agrees(self, segments: dict[int, Segment], plan: Plan) -> bool:
        """Whether the frontier's Python gives the log-probabilities of the last step. It changes nothing."""
        team, device = self._teams[0], self._match.worlds.device
        segment, seat, player = segments[team], self._match.seats[team], plan.teams[team].players[FRONTIER]
        assert isinstance(player, NetworkPlayer)
        seen = segment.observation.map(lambda block: block[-2])
        acting = seen.to_act & (segment.policy_of_type[-2][:, seat.agent_types] == FRONTIER)
        inputs = player.actor, seen, Context.of(segment.skill[-2], seat.agent_types), acting, plan.networks
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            logits, again = (call_actor(*inputs)[0] for _ in range(2))
        (log_probs,) = log_probs_by_head(logits, pick(seen.legal, acting), seat.spec.head_sizes)
        errors = log_probs.gather(1, pick(segment.actions[-1], acting))[:, 0] - pick(segment.log_prob[-1], acting)
        is_noisy = not torch.allclose(logits, again)
        return is_noisy or not errors.abs().mean() > _TOLERANCE[plan.networks.mixed_precision]

    def abandon(self) -> None:
        self._seed = None

    def policies_in_play(self, team: int) -> set[int]:
        self._match.require_finite()
        return set() if self._seed is None else self._match.policies_in_play(team)

    def state(self) -> dict[str, Any] | None:
        return None if self._seed is None else self._match.state_dict() | {"seed": self._seed}

    def restore(self, state: dict[str, Any] | None) -> None:
        self._seed = None
        if state is not None:
            anyone = Plan.of([ScriptPlayer("random")] * len(self._match.seats))  # the saved line-ups replace its draws
            self._match.start(state["seed"], anyone, self._first_world).load_state_dict(state)
            self._seed = state["seed"]
