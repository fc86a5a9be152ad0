"""From orders back to actions. A script may give orders that its team's table lacks."""

import numpy as np

from hmp_pl.envs.protocol import ActionHead, Array
from hmp_pl.envs.uhmap.units.commands import AT_POINT, DIRECTIONS, Commands, Verb, parse_command
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.world import WorldState

_COMPASS = np.array(list(DIRECTIONS.values()))
_TIE = 1e-3  # by which the order's own verb wins among the actions of one direction


class NearestActions:
    """An order's own action if that is legal, or else the move that is most nearly its way, or else no new order."""

    def __init__(self, roster: Roster, team: int, head: ActionHead) -> None:
        table = [parse_command(name, roster.uids) for name in head.names]
        self._verbs, self._arguments, points = map(np.array, zip(*table, strict=True))
        self._points, self._directions = points.astype(np.float32), np.array(head.directions)
        self._members = roster.members[team]
        self._obeys = np.array([[verb in one.unit_class.verbs for verb in Verb] for one in roster.units[self._members]])

    def __call__(self, commands: Commands, state: WorldState, legal: Array) -> tuple[Array, Array]:
        """The actions [env, agent], and whether each is the very order."""
        verb, argument, point = (column[:, self._members] for column in vars(commands).values())
        # An order that a unit's class does not take changes nothing.
        verb = np.where(self._obeys[np.arange(len(self._obeys)), verb], verb, Verb.KEEP)
        argument = np.where(verb == Verb.KEEP, 0, argument)
        same_verb = verb[..., None] == self._verbs
        same_point = (self._arguments != AT_POINT) | (point[:, :, None] == self._points).all(axis=3)
        is_exact = legal & same_verb & (argument[..., None] == self._arguments) & same_point
        way = self._way(verb, argument, point, state)
        cosine = (way / np.linalg.norm(way, axis=2, keepdims=True).clip(min=1e-6)) @ self._directions.T
        # An exact action ranks above every move, and a move that leads the right way above keeping the last order.
        rank = np.select([is_exact, cosine > 0, self._verbs == Verb.KEEP], [3, 1 + cosine + _TIE * same_verb, 1], 0)
        return np.where(legal, rank, -1).argmax(axis=2), is_exact.any(axis=2)

    def _way(self, verb: Array, argument: Array, point: Array, state: WorldState) -> Array:
        """[env, agent, 2]: where each order sends its unit on the ground, or zero."""
        here, point = state.position[:, self._members, :2], point[..., :2]
        target = np.arange(len(verb))[:, None], argument.clip(0, state.alive.shape[1] - 1)
        drives = np.isin(verb, (Verb.MOVE, Verb.PATROL, Verb.GO))
        ways = (
            (drives & (argument == AT_POINT), point - here),
            (drives, _COMPASS[argument.clip(0, len(_COMPASS) - 1)]),
            (np.isin(verb, (Verb.HEAD, Verb.CRUISE)), point),
            ((verb == Verb.ATTACK) & (argument >= 0) & state.alive[target], state.position[target][..., :2] - here),
        )
        return np.select([applies[..., None] for applies, _ in ways], [way for _, way in ways])
