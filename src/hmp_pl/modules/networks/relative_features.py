"""Inputs of the relative network: quantities that do not change when the field is turned."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.networks.packed import Runs

_CROWD_RADII = (1.0, 2.0)  # in length scales


def _one_hot(labels: list[object]) -> Tensor:
    """[item, distinct label], with labels numbered by first appearance."""
    distinct = list(dict.fromkeys(labels))
    return torch.eye(len(distinct))[[distinct.index(label) for label in labels]]


@dataclass(frozen=True)
class Sightings:
    """One entry for each entity that each acting agent sees, itself included."""

    features: Tensor  # [sighting, feature]
    axes: Tensor  # [2, 2, sighting]: x and y of the way to the entity, and of the way it faces
    row: Tensor  # [sighting]
    by_agent: Runs
    by_agent_and_group: Runs
    order: Tensor  # [agent, action]: the standing order, one-hot
    own: Tensor  # [agent, feature]


class RelativeFeatures(nn.Module):
    """Has no weights. It is a module so that its tables move between devices with the network."""

    columns: Tensor
    scales: Tensor
    row_roles: Tensor
    row_sides: Tensor
    agent_types: Tensor
    slot_groups: Tensor
    targets: Tensor
    directions: Tensor
    action_classes: Tensor

    def __init__(self, spec: TeamSpec) -> None:
        super().__init__()
        if (geometry := spec.geometry) is None:
            raise UserError("model=relative needs an environment with positions; use model=published")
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
        tables = {
            "columns": torch.tensor(
                [*range(position, position + 3), velocity, velocity + 1, geometry.health, geometry.yaw]
            ),
            "scales": torch.tensor([*scales, 1 / geometry.health_scale, torch.pi / 180])[:, None],
            "row_roles": _one_hot(list(roles)),  # [row, role]
            "row_sides": (torch.tensor(geometry.row_sides) == torch.arange(2)[:, None]).float(),  # [side, row]
            "agent_types": _one_hot(list(spec.agent_types)),  # [agent, type]
            "slot_groups": torch.tensor(geometry.slot_groups),
            "targets": (torch.tensor(target_rows)[:, None] == torch.arange(spec.num_rows)).float(),  # [action, row]
            "directions": torch.tensor(directions),  # [action, 2]
            "action_classes": _one_hot(classes),  # [action, class]
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

        num_roles, self.num_classes = self.row_roles.shape[1], self.action_classes.shape[1]
        self.num_groups, self.num_actions, self.order_size = (
            max(geometry.slot_groups) + 1,
            len(classes),
            spec.heads[0].size,
        )
        self.num_own_features = self.num_classes + spec.num_own_features - self.order_size
        self.num_sighting_features = 11 + num_roles + spec.num_types
        self.num_unit_features = 7 + num_roles * (2 + 2 * len(_CROWD_RADII)) + self.num_own_features

    def _physics(self, entities: Tensor) -> Tensor:
        """[7, env * row]: x, y, z, vx, vy, health and yaw in radians, each scaled to about 1."""
        return entities.flatten(0, 1).T.index_select(0, self.columns) * self.scales

    def _own(self, own: Tensor) -> tuple[Tensor, Tensor]:
        order = nn.functional.pad(own[..., : self.order_size], (0, self.num_actions - self.order_size))
        return order, torch.cat([order @ self.action_classes, own[..., self.order_size :]], dim=-1)

    def sightings(self, observation: Observation[Tensor], acting: Tensor) -> Sightings:
        """What the acting agents see. Nothing outside an agent's view reaches its entries."""
        num_rows = observation.entities.shape[1]
        env, agent = acting.nonzero().unbind(1)
        samples = env * acting.shape[1] + agent
        views = observation.views.flatten(0, 1).index_select(0, samples)
        viewer, slot = (views >= 0).nonzero().T.contiguous()
        row = views.flatten().index_select(0, viewer * views.shape[1] + slot).long()
        order, own = self._own(observation.own.flatten(0, 1).index_select(0, samples))

        def at(table: Tensor, index: Tensor) -> Tensor:
            return table.gather(1, index.expand(len(table), -1))

        physics = self._physics(observation.entities)
        observers = torch.cat(
            [at(physics[:5], env * num_rows + agent), (order @ self.directions).T, at(self.agent_types.T, agent)]
        )
        me, it = at(observers, viewer), at(physics, env.index_select(0, viewer) * num_rows + row)
        offset = it[:3] - me[:3]
        ground = offset[:2].square().sum(dim=0).sqrt()
        bearing = offset[:2] / (ground + 1e-6)
        facing = torch.stack([it[6].cos(), it[6].sin()])
        is_target = (order @ self.targets).flatten().index_select(0, viewer * num_rows + row)
        features = torch.stack(
            [
                # Far objects are squeezed so that they do not swamp the near ones.
                ground.clamp(max=2) + 0.2 * (ground - 2).clamp(min=0) - 1,
                (1 - 2 * ground).clamp(min=0),
                offset[2],
                *((bearing * vector).sum(dim=0) for vector in (me[3:5], it[3:5], facing, me[5:7])),
                (facing * me[5:7]).sum(dim=0),
                it[3:5].square().sum(dim=0).sqrt(),
                it[5],
                is_target,
            ]
        )
        return Sightings(
            features=torch.cat([features, at(self.row_roles.T, row), me[7:]]).T,
            axes=torch.stack([bearing, facing]),
            row=row,
            by_agent=Runs.of(viewer, len(samples)),
            by_agent_and_group=Runs.of(
                viewer * self.num_groups + self.slot_groups.index_select(0, slot), len(samples) * self.num_groups
            ),
            order=order,
            own=own,
        )

    def units(self, observation: Observation[Tensor]) -> tuple[Tensor, Tensor]:
        """For the critic: every row's features [env, row, feature], and who is alive on each side [env, side, row]."""
        num_envs, num_rows, _ = observation.entities.shape
        num_agents = observation.alive.shape[1]
        x, y, _, vx, vy, health, _ = self._physics(observation.entities).view(-1, num_envs, num_rows)
        present = observation.entities[..., self.present]
        sides = present[:, None] * self.row_sides

        gap2 = (x[:, :, None] - x[:, None]).square_() + (y[:, :, None] - y[:, None]).square_()
        roles = present[..., None] * self.row_roles
        strength = torch.cat([roles, roles * health[..., None]], dim=2) / 2
        crowds = [torch.rsub(gap2, 1, alpha=radius**-2).relu_() @ strength for radius in _CROWD_RADII]

        centres = sides @ torch.stack([x, y], dim=2) / sides.sum(dim=2, keepdim=True).clamp(min=1)
        to_foes_x, to_foes_y = (centres.flip(1).mT @ self.row_sides - torch.stack([x, y], dim=1)).unbind(1)
        to_foes = torch.hypot(to_foes_x, to_foes_y) + 1e-6

        order, own = self._own(observation.own)
        aims = (order @ self.targets) * observation.alive[..., None] * present[:, None]  # [env, agent, row]
        target_gap = (aims * gap2[:, :num_agents]).sum(dim=2).sqrt()
        heading = order @ self.directions
        advance = heading[..., 0] * to_foes_x[:, :num_agents] + heading[..., 1] * to_foes_y[:, :num_agents]
        of_agents = torch.stack([target_gap / 2, advance / to_foes[:, :num_agents]], dim=2)
        of_rows = [
            health,
            to_foes / 4,
            (vx * to_foes_x + vy * to_foes_y) / to_foes,
            torch.maximum(x.abs(), y.abs()) / 5,
        ]
        blocks = [
            torch.stack([*of_rows, aims.sum(dim=1) / 2], dim=2),
            strength * 2,
            *crowds,
            nn.functional.pad(torch.cat([of_agents, own], dim=2), (0, 0, 0, num_rows - num_agents)),
        ]
        return torch.cat(blocks, dim=2), sides
