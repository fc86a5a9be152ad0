"""Inputs of the relative network: quantities that do not change when the field is turned."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.common.history import History
from hmp_pl.modules.networks.common.layers import product, side_by_side
from hmp_pl.modules.networks.common.sightings import Sightings, in_sight, whose
from hmp_pl.modules.networks.common.slots import Slots, slots_of
from hmp_pl.tensors.shapes import marked, pick

_CROWD_RADII = (1.0, 2.0)  # in length scales


def _one_hot(labels: list[object]) -> Tensor:
    """[item, distinct label], with labels numbered by first appearance."""
    distinct = list(dict.fromkeys(labels))
    return torch.eye(len(distinct))[[distinct.index(label) for label in labels]]


@dataclass(frozen=True)
class RelativeSightings(Sightings):
    axes: Tensor  # [2, 2, sighting]: x and y of the way to the entity, and of the way it faces
    order: Tensor  # [agent, action]: the standing order, one-hot


class RelativeFeatures(nn.Module):
    """Has no weights. It is a module so that its tables move between devices with the network."""

    scales: Tensor
    row_roles: Tensor
    unit_roles: Tensor
    row_sides: Tensor
    agent_types: Tensor
    target_rows: Tensor
    directions: Tensor
    action_classes: Tensor
    own_summary: Tensor

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__()
        geometry = spec.geometry
        assert geometry is not None
        sides = list(geometry.row_sides)
        if sides != sorted(sides) or sides.count(0) != spec.num_agents:
            raise UserError(f"geometry must list the team's agents, then enemies, then objects; its sides are {sides}")
        self.present = geometry.present
        roles = list(zip(geometry.row_sides, geometry.row_kinds, strict=True))
        target_rows = [row for head in spec.heads for row in head.target_rows]
        directions = [direction for head in spec.heads for direction in head.directions]
        # Moves in all directions are one class of action, and so are attacks on enemies of one kind.
        classes: list[object] = [
            roles[row] if row >= 0 else "move" if any(direction) else action
            for action, (row, direction) in enumerate(zip(target_rows, directions, strict=True))
        ]
        position, velocity = geometry.position, geometry.velocity
        scales = [1 / geometry.length_scale] * 3 + [1 / geometry.speed_scale] * 2
        self.columns = (*range(position, position + 3), velocity, velocity + 1, geometry.health, geometry.yaw)
        tables = {
            "scales": torch.tensor([*scales, 1 / geometry.health_scale, torch.pi / 180]),
            "row_roles": _one_hot(list(roles)),  # [row, role]
            "unit_roles": _one_hot([role for role in roles if role[0] < 2]),  # [unit, role]
            "row_sides": _one_hot([side for side in geometry.row_sides if side < 2]).T,  # [side, unit]
            "agent_types": _one_hot(list(spec.agent_types)),  # [agent, type]
            "target_rows": torch.tensor(target_rows).clamp(min=-1),  # [action]
            "directions": torch.tensor(directions).float(),  # [action, 2]
            "action_classes": _one_hot(classes),  # [action, class]
        }
        self.order_size = spec.heads[0].size
        # Turns the standing order into its class, and passes the rest of `own` through.
        tables["own_summary"] = torch.block_diag(
            tables["action_classes"][: self.order_size], torch.eye(spec.num_own_features - self.order_size)
        )
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

        num_roles, self.num_classes = self.row_roles.shape[1], self.action_classes.shape[1]
        self.num_groups, self.num_actions = max(geometry.slot_groups) + 1, len(classes)
        self.group_sizes = tuple(geometry.slot_groups.count(group) for group in range(self.num_groups))
        self.side_sizes = spec.num_agents, sides.count(1)
        self.num_choices = self.num_classes + self.num_actions + 1
        self.num_own_features = self.own_summary.shape[1]
        self.num_sighting_features = 11 + num_roles + spec.num_types
        self.num_unit_features = 7 + self.unit_roles.shape[1] * (1 + len(_CROWD_RADII)) + self.num_own_features

    def _physics(self, entities: Tensor) -> list[Tensor]:
        """x, y, z, vx, vy, health and yaw in radians, each scaled to about 1, from `entities` [..., feature]."""
        return [entities[..., column] * self.scales[place] for place, column in enumerate(self.columns)]

    def _own(self, own: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For `own` [sample, feature]: the standing order, a summary, and the order's heading and target row."""
        order = nn.functional.pad(own[:, : self.order_size], (0, self.num_actions - self.order_size))
        meanings = torch.cat([self.directions, self.target_rows[:, None] + 1], dim=1)
        heading_x, heading_y, target = product(order, meanings).unbind(1)
        return order, product(own, self.own_summary), torch.stack([heading_x, heading_y, target - 1])

    def sightings(
        self, observation: Observation[Tensor], acting: Tensor | None, history: History | None = None
    ) -> RelativeSightings:
        """What the acting agents see, or else what their `history` holds. Nothing else reaches an agent's entries."""
        samples, num_agents = marked(acting), observation.alive.shape[1]
        slots, row, entities = in_sight(observation, samples, history, self.group_sizes)
        order, own, ordered = self._own(pick(observation.own, samples))
        me = self._physics(pick(observation.entities[:, :num_agents], samples))
        my_x, my_y, my_z, my_vx, my_vy = (slots.spread(number) for number in me[:5])
        heading_x, heading_y, target = (slots.spread(number) for number in ordered.unbind())
        x, y, z, vx, vy, health, yaw = self._physics(entities)

        dx, dy = x - my_x, y - my_y
        ground = (dx.square() + dy.square()).sqrt()
        bearing_x, bearing_y, facing_x, facing_y = dx / (ground + 1e-6), dy / (ground + 1e-6), yaw.cos(), yaw.sin()
        numbers = [
            # Far objects are squeezed so that they do not swamp the near ones.
            ground.clamp(max=2) + 0.2 * (ground - 2).clamp(min=0) - 1,
            (1 - 2 * ground).clamp(min=0),
            z - my_z,
            bearing_x * my_vx + bearing_y * my_vy,
            bearing_x * vx + bearing_y * vy,
            bearing_x * facing_x + bearing_y * facing_y,
            bearing_x * heading_x + bearing_y * heading_y,
            facing_x * heading_x + facing_y * heading_y,
            (vx.square() + vy.square()).sqrt(),
            health,
            (row == target).to(health.dtype),
        ]
        my_type = slots.spread(self.agent_types.index_select(0, whose(observation, samples)[1]))
        features = side_by_side([*(one[:, None] for one in numbers), self.row_roles.index_select(0, row), my_type])
        axes = torch.stack([bearing_x, bearing_y, facing_x, facing_y]).unflatten(0, (2, 2))
        return RelativeSightings(features=features, row=row, slots=slots, own=own, axes=axes, order=order)

    def logits(self, seen: RelativeSightings, scores: Tensor, choices: Tensor) -> Tensor:
        """`scores` [3, sighting] are for attacking the entity, moving towards it and moving the way it faces.

        `choices` [agent, choice] are for each class of action, for each action, and for keeping the standing order.
        """
        scores, choices = scores.to(seen.order.dtype), choices.to(seen.order.dtype)
        attack, moves = scores.split([1, 2])
        pull = seen.slots.sum((moves[:, None] * seen.axes).sum(dim=0).T)
        by_class, by_action, persist = choices.split([self.num_classes, self.num_actions, 1], dim=1)
        return (
            by_action
            + product(by_class, self.action_classes.T)
            + seen.slots.table(attack.squeeze(0), seen.row, self.target_rows, len(self.row_roles))
            + product(pull, self.directions.T)
            + persist * seen.order
        )

    def units(self, observation: Observation[Tensor]) -> tuple[Tensor, Slots]:
        """For the critic: the features of every living unit. A world's slots are its units, grouped by side."""
        num_agents, num_units = self.side_sizes[0], sum(self.side_sizes)
        entities = observation.entities[:, :num_units]
        x, y, _, vx, vy, health, _ = self._physics(entities)
        present = entities[..., self.present].contiguous()

        gap2 = (x[:, :, None] - x[:, None]).square_() + (y[:, :, None] - y[:, None]).square_()
        by_role = (present * (1 + health) / 2)[:, None] * self.unit_roles.T.contiguous()  # strength [env, role, unit]
        crowds = [product(by_role, torch.rsub(gap2, 1, alpha=radius**-2).relu_()).mT for radius in _CROWD_RADII]

        foes = product(present, self.row_sides.T).clamp(min=1)
        to_foes_x, to_foes_y = (
            product(product(present * axis, self.row_sides.T) / foes, self.row_sides.flip(0)) - axis for axis in (x, y)
        )
        to_foes = (to_foes_x.square() + to_foes_y.square()).sqrt() + 1e-6

        _, own, ordered = self._own(observation.own.flatten(0, 1))
        heading_x, heading_y, target = ordered.unflatten(1, observation.alive.shape).unbind()
        is_target = target[..., None] == torch.arange(num_units, device=target.device)
        aims = (is_target & observation.alive[..., None]) * present[:, None]  # [env, agent, unit]
        advance = heading_x * to_foes_x[:, :num_agents] + heading_y * to_foes_y[:, :num_agents]
        of_all = [
            health,
            to_foes / 4,
            (vx * to_foes_x + vy * to_foes_y) / to_foes,
            torch.maximum(x.abs(), y.abs()) / 5,
            aims.sum(dim=1) / 2,
        ]
        of_ours = [(aims * gap2[:, :num_agents]).sum(dim=2).sqrt() / 2, advance / to_foes[:, :num_agents]]
        numbers = [*of_all, *(nn.functional.pad(one, (0, num_units - num_agents)) for one in of_ours)]
        own = nn.functional.pad(own.unflatten(0, observation.alive.shape), (0, 0, 0, num_units - num_agents))
        slots = slots_of(present != 0, self.side_sizes)
        return slots.take(side_by_side([*(one[..., None] for one in numbers), by_role.mT, *crowds, own])), slots
