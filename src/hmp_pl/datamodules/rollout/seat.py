"""One team of a match: who plays it in each world, what they remember, and what they decide."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from hmp_pl.datamodules.rollout.choosing import Rows, choose
from hmp_pl.datamodules.rollout.dice import Dice
from hmp_pl.datamodules.rollout.lineups import Lineup, LineupDrawer
from hmp_pl.datamodules.rollout.own_choice import own_choice
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Networks, ScriptPlayer, TeamPlan
from hmp_pl.datamodules.rollout.slots import CompactSlots, FixedSlots, Turn
from hmp_pl.datamodules.rollout.worlds import Moves, Worlds
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.scripted import run_script
from hmp_pl.errors import UserError
from hmp_pl.league.lineups import FRONTIER
from hmp_pl.tensors.compiling import compiled
from hmp_pl.tensors.distributions import NO_RESONANCE, has_own_distribution
from hmp_pl.tensors.records import Context, memory_size
from hmp_pl.tensors.shapes import are_fixed, place


@dataclass(frozen=True)
class Decision:
    """One team's part of a step. A team that only the environment's own scripts play has nothing but its moves."""

    moves: Moves
    observation: Observation[Tensor] | None = None
    log_prob: Tensor | None = None  # [env, agent]
    memory: Tensor | None = None  # [env, agent, feature], after acting


class Seat:
    def __init__(self, worlds: Worlds, team: int) -> None:
        self._worlds, self._team, self.spec = worlds, team, worlds.spec.teams[team]
        count, device = worlds.num_envs, worlds.device
        self.lineup = Lineup.of_frontier(count, self.spec.num_types, device)
        self.drawer = LineupDrawer(count, self.spec.num_types, device)
        self.memory = torch.zeros(count, self.spec.num_agents, 0, device=device)
        self.agent_types = torch.tensor(self.spec.agent_types, device=device)
        self._used_heads = torch.tensor(self.spec.used_heads(), device=device) if self.spec.has_arguments else None
        self._networks = FixedSlots(device) if are_fixed(self.memory) else CompactSlots()
        self._scripts: dict[tuple[int, str], Tensor] = {}  # each one's epsilon, by its policy id and its name
        self.has_lapses = False  # or has ever had
        self.host_scripts: list[str] = []  # Python functions, and not the environment's own
        self.choosers: dict[int, NetworkPlayer] = {}  # those with a distribution of their own, by policy id
        self.rolls_dice = False

    def follow(self, plan: TeamPlan, networks: Networks, worlds: Array, under_way: Array | None) -> None:
        """Takes a new plan, between two segments. `under_way` is `lineup.policy_of_type`, unless all start anew."""
        if self.spec.ranges and plan.resonance:
            raise UserError(
                "resonance has no meaning for continuous actions; leave it out of the learner's exploration"
            )
        places = self.drawer.follow(plan, worlds, under_way)
        actors = {policy: one for policy in places if isinstance(one := plan.players[policy], NetworkPlayer)}
        self.choosers = {policy: one for policy, one in actors.items() if has_own_distribution(one.actor)}
        if plan.resonance and FRONTIER in self.choosers:
            raise UserError(NO_RESONANCE)
        self._networks.follow(
            plan, {policy: places[policy] for policy in places if policy not in self.choosers}, networks
        )
        self._how_networks_run = networks
        self.has_lapses |= any(plan.players[policy].epsilon for policy in places)
        # A graph keeps those that are idle for now. A CPU need not.
        cast = plan.players if are_fixed(self.memory) else {policy: plan.players[policy] for policy in places}
        scripts = {(policy, one.name): one.epsilon for policy, one in cast.items() if isinstance(one, ScriptPlayer)}
        new = self.memory.new_zeros((), dtype=torch.float64)
        self._scripts = {key: self._scripts.get(key, new.clone()).fill_(epsilon) for key, epsilon in scripts.items()}
        names = [name for _, name in scripts] + ["random"] * (self.has_lapses and bool(scripts))
        self.host_scripts = [
            name for name in dict.fromkeys(names) if name not in self._worlds.spec.scripts_of(self._team)
        ]
        self.rolls_dice = bool(self._networks.slots or self.choosers or self.host_scripts or self.has_lapses)
        widths = (memory_size(one.actor) for one in plan.players.values() if isinstance(one, NetworkPlayer))
        self.widen_memory(max(widths, default=0))

    def widen_memory(self, width: int) -> None:
        if width > self.memory.shape[2]:
            self.memory = torch.nn.functional.pad(self.memory, (0, width - self.memory.shape[2]))

    @property
    def structure(self) -> Hashable:
        """All that decides which operations a step runs, and on which tensors."""
        flags = self.has_lapses, self.drawer.has_teammates
        return len(self._networks.slots), tuple(self._scripts), self.memory.shape[2], flags

    @property
    def policy_id(self) -> Tensor:
        """[env, agent]"""
        return self.lineup.policy_of_type.index_select(1, self.agent_types)

    def observe(self) -> Observation[Tensor]:
        """With the memory of the team's networks, if any has one."""
        observation = self._worlds.observe(self._team)
        return replace(observation, memory=self.memory) if self.memory.shape[2] else observation

    def decide(self, dice: Dice | None, wanted: Tensor) -> Decision:
        """Networks act only in the worlds that `wanted` [env, 1] marks."""
        scripted = self._script_worlds(None if dice is None else dice.script_lapses)
        functions = {name: scripted.pop(name) for name in self.host_scripts}
        if dice is None or not (self._networks.slots or self.choosers or functions):
            return Decision(Moves(None, scripted))
        observation = self.observe()
        turn = Turn(observation, self.lineup, observation.to_act & wanted, self.agent_types)
        rows, memory = self._networks.outputs(turn)
        actions, log_prob = _choose(self, rows, observation.legal, dice)
        for policy, player in self.choosers.items():
            self._let_choose(policy, player, turn, dice, actions, log_prob, memory)
        for name, worlds in functions.items():
            seen, draws = observation.map(lambda block: block.cpu().numpy()), dice.actions.cpu().numpy()
            theirs = torch.from_numpy(run_script(name, seen, self.spec, draws)).to(actions)
            actions = torch.where(worlds[:, None, None], theirs, actions)
        return Decision(Moves(actions, scripted), observation, log_prob, memory)

    def _let_choose(self, policy: int, player: NetworkPlayer, turn: Turn, dice: Dice, *wholes: Tensor | None) -> None:
        """Writes its agents' actions, log-probabilities and any memory into the team's `wholes` [env, agent, ...]."""
        acting = turn.acting & (self.policy_id == policy)
        if not len(worlds := acting.any(dim=1).nonzero()[:, 0]):
            return
        acting, lineup = acting[worlds], Lineup(*(one[worlds] for one in self.lineup))
        seen = (
            turn.observation.map(lambda block: block[worlds]),
            Context.of(lineup.skill_seen_by(policy), self.agent_types),
        )
        own_dice = Dice(dice.actions[worlds], None if dice.lapses is None else dice.lapses[worlds], None)
        *parts, memory = own_choice(player, self.spec, *seen, acting, lineup.resonant, own_dice, self._how_networks_run)
        if memory is not None:
            padding = 0, self.memory.shape[2] - memory.shape[1]
            parts.append(torch.nn.functional.pad(place(memory, acting, acting.shape), padding))
        for whole, part in zip(wholes, parts, strict=False):
            assert whole is not None
            whole[worlds] = torch.where(acting[..., None] if part.dim() == 3 else acting, part.to(whole), whole[worlds])

    def _script_worlds(self, draws: Tensor | None) -> dict[str, Tensor]:
        """The worlds that each script plays."""
        worlds: dict[str, Tensor] = {}
        for (policy, name), epsilon in self._scripts.items():
            played = self.lineup.policy_of_type[:, 0] == policy
            shares = (
                [(name, played)]
                if draws is None
                else [(name, played & (draws >= epsilon)), ("random", played & (draws < epsilon))]
            )
            for player, share in shares:
                worlds[player] = worlds[player] | share if player in worlds else share
        return worlds


@compiled
def _choose(seat: Seat, rows: Rows, legal: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """The actions [env, agent, head] and their log-probability [env, agent]."""
    actions, log_probs = choose(seat.spec, rows, legal, seat.lineup.resonant, dice)
    if seat._used_heads is not None:  # an argument counts only with the actions that take it
        log_probs = log_probs * seat._used_heads[actions[..., 0].long()]
    return actions, log_probs[..., 0] if log_probs.shape[2] == 1 else log_probs.sum(dim=2)
