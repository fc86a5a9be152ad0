"""A batch of worlds as tensors: agents on a line must meet.

HMP_PL_PLUGINS=examples/batched_env.py hmp-pl train env=batched env.id=meet horizon_env_steps=200000
"""

import torch

from hmp_pl.api import register_env


class Meet:
    actions = (3,)  # left, stay or right
    has_wins = True

    def __init__(self, num_envs: int, device: torch.device, agents: int = 3, cells: int = 9) -> None:
        self.cells = cells
        self.place = torch.zeros(num_envs, agents, dtype=torch.int64, device=device)
        self.steps = torch.zeros(num_envs, dtype=torch.int64, device=device)

    def seen(self) -> dict[str, torch.Tensor]:
        place = self.place.float()
        legal = torch.stack([place > 0, place >= 0, place < self.cells - 1], dim=2)
        return {"observation": (place.mean(dim=1, keepdim=True) - place)[..., None], "state": place, "legal": legal}

    def reset(self, worlds: torch.Tensor, seeds: torch.Tensor) -> dict[str, torch.Tensor]:
        digits = self.cells ** torch.arange(self.place.shape[1], device=seeds.device)
        self.place[worlds], self.steps[worlds] = seeds[worlds, None] // digits % self.cells, 0
        return self.seen()

    def step(self, actions: torch.Tensor) -> dict[str, torch.Tensor]:
        self.place += actions[..., 0] - 1
        self.steps += 1
        met = (self.place == self.place[:, :1]).all(dim=1)
        reward = met[:, None].float().expand_as(self.place)
        return self.seen() | {"reward": reward, "terminated": met, "won": met, "truncated": self.steps >= self.cells}


register_env("meet", Meet)
