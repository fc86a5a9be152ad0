"""A batched environment as a match sees it: split into teams, with its episodes counted and restarted."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from hmp_pl import streams
from hmp_pl.datamodules.batched.contract import Contract
from hmp_pl.datamodules.rollout.dice import world_keys
from hmp_pl.datamodules.rollout.worlds import Feedback, Moves, Outcome
from hmp_pl.envs.batched import BatchedSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import EnvSpec, TeamSpec
from hmp_pl.envs.uhmap.task.settings import RewardSettings
from hmp_pl.errors import UserError

_REASONS = ("terminated", "truncated")


def _numbered(names: Sequence[str]) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Each one's number, by first appearance, and the distinct names."""
    distinct = tuple(dict.fromkeys(names))
    return tuple(map(distinct.index, names)), distinct


class BatchedWorlds:
    on_host = True  # its tensors stay on the device, but Python decides at each step whether a world restarts

    def __init__(self, settings: BatchedSettings, device: str) -> None:
        self.num_envs, self.device, self._max_steps = settings.num_envs, torch.device(device), settings.max_steps
        build = settings.builder()
        try:
            # A copy, since an environment may change the lists that it is given.
            self.source = build(self.num_envs, self.device, **settings.model_dump()["kwargs"])
        except (TypeError, AssertionError) as error:
            if not settings.kwargs:
                raise
            raise UserError(f"{settings.name} failed with {type(error).__name__}: {error}; check env.kwargs") from None
        self._contract = contract = Contract(settings.name, self.source, self.num_envs, self.device)
        self._no = torch.zeros(self.num_envs, dtype=torch.bool, device=self.device)
        self._start(0, 0)
        team_of, names = _numbered(contract.by_agent("teams", "team"))
        if contract.has_wins and len(names) > 1:
            raise UserError(f"{settings.name} has several teams, of which the highest return wins; leave out has_wins")
        members = [[agent for agent, own in enumerate(team_of) if own == team] for team in range(len(names))]
        self._members = [torch.tensor(own, device=self.device) for own in members]
        self._order = torch.cat(self._members).argsort()
        teams = tuple(map(self._team_spec, members))
        self._blanks = [team.blank(self.num_envs).map(lambda one: torch.tensor(one, device=device)) for team in teams]
        are_alike = len(teams) > 1 and all(
            team.fits(teams[0]) and team.type_names == teams[0].type_names for team in teams
        )
        self.spec = EnvSpec(
            teams,
            headline="win_rate" if contract.has_wins or are_alike else "return",
            return_outlives_agent=True,
            saves_state=False,
        )

    def _team_spec(self, members: Sequence[int]) -> TeamSpec:
        contract, types = self._contract, self._contract.by_agent("agent_types", "agent")
        features = contract.sizes["feature"], contract.sizes.get("state feature", 0)
        return TeamSpec(*_numbered([types[agent] for agent in members]), 0, 0, 0, *features, contract.heads)

    def _start(self, seed: int, first_world: int) -> None:
        self._keys = world_keys(seed, "worlds", first_world, self.num_envs).to(self.device)
        self._steps, self._episodes = torch.zeros(2, self.num_envs, dtype=torch.int64, device=self.device)
        self._wanted = ~self._no
        self._restart(self._wanted)

    def _restart(self, worlds: Tensor) -> None:
        seeds = streams.mix(self._keys, self._episodes) & (2**31 - 1)
        with torch.no_grad():
            self._seen = self._contract.of_reset(self.source.reset(worlds, seeds))

    def _own(self, block: Tensor, team: int) -> Tensor:
        return block if len(self._members) == 1 else block.index_select(1, self._members[team])

    def configure(self, stage: float | None, other_rewards: Sequence[RewardSettings]) -> None: ...

    def reset(self, seed: int, first_world: int) -> None:
        self._start(seed, first_world)
        self._returns = torch.zeros(self.num_envs, len(self._members), dtype=torch.float64, device=self.device)

    def observe(self, team: int) -> Observation[Tensor]:
        seen, blank = self._seen, self._blanks[team]
        alive = self._own(seen["alive"], team) if "alive" in seen else ~blank.alive
        legal = self._own(seen["legal"], team) | ~alive[..., None] if "legal" in seen else blank.legal
        own, state = self._own(seen["observation"], team), seen.get("state", blank.state)
        return Observation(blank.entities, blank.views, own, state, legal, alive)

    def play_only(self, wanted: Tensor) -> None:
        self._wanted = wanted.clone()

    def _actions(self, moves: Sequence[Moves]) -> Tensor:
        """An agent that has not chosen gets the first legal action of each head, or the number nearest to 0."""
        given: list[Any] = [one.actions for one in moves]
        actions = given[0].clone() if len(given) == 1 else torch.cat(given, dim=1).index_select(1, self._order)
        has_chosen, spec = self._wanted[:, None] & self._seen.get("alive", True), self.spec.teams[0]
        legal = self._seen["legal"].split(list(spec.head_sizes), dim=2) if "legal" in self._seen else None
        for number, (head, column) in enumerate(zip(spec.heads, actions.unbind(2), strict=True)):
            if head.bounds:
                column.clamp_(*head.bounds)
            else:
                column.copy_(column.where(has_chosen, legal[number].byte().argmax(dim=2) if legal else 0))
        return actions.float() if spec.ranges else actions

    def step(self, moves: Sequence[Moves]) -> Outcome:
        with torch.no_grad():
            self._seen = found = self._contract.of_step(self.source.step(self._actions(moves)))
        self._steps += 1
        terminated = found["terminated"].clone()
        truncated = (found.get("truncated", self._no) | (self._steps >= self._max_steps)) & ~terminated
        ended, has_final = terminated | truncated, bool(truncated.any())
        teams = []
        for team in range(len(self._members)):
            reward = self._own(found["reward"], team).clone()
            self._returns[:, team] += reward.mean(dim=1)
            final = self.observe(team).map(torch.clone) if has_final else None
            ends, cuts = (flags[:, None].expand_as(reward) for flags in (terminated, truncated))
            teams.append(Feedback(reward, ends, cuts, final))
        results = self._results(found.get("won"), truncated)
        self._episodes += ended
        self._steps.masked_fill_(ended, 0)
        self._returns.masked_fill_(ended[:, None], 0)
        if ended.any():
            self._restart(ended.clone())
        return Outcome(teams, ended, ended, results)

    def _results(self, won: Tensor | None, truncated: Tensor) -> Tensor:
        returns = self._returns
        if won is None:  # the highest return wins, unless all are level
            is_best = returns >= returns.amax(dim=1, keepdim=True) - 1e-9
            ranking = torch.where(is_best.all(dim=1, keepdim=True), -1, (~is_best).long())
        else:
            ranking = (~won).long()[:, None]
        score = ranking == 0 if self.spec.headline == "win_rate" else returns
        columns = score, returns, ranking, self._steps[:, None], truncated[:, None]
        return torch.stack([one.double().expand_as(returns) for one in columns], dim=2)

    def end_word(self, reason: int) -> str:
        return _REASONS[reason]

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Its state is not saved, which `spec.saves_state` says."""
