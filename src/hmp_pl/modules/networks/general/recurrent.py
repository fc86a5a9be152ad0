"""The general network with a GRU, trained by truncated backpropagation through time."""

import torch
from torch import Tensor, nn

from hmp_pl.config.models import RecurrentModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.modules.networks.common.layers import if_acting, memory_of
from hmp_pl.modules.networks.general.critic import CentralCritic
from hmp_pl.modules.networks.general.encoder import Percept
from hmp_pl.modules.networks.general.network import GeneralActor, ScaledPolicy
from hmp_pl.tensors.records import Batch, Context
from hmp_pl.tensors.shapes import are_fixed, marked, needed, pick, place


class Cell(nn.GRUCell):
    """A GRU whose state stays in float32. It is spelled out for a GPU, where a compiler can then fuse it."""

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if hx is None or not are_fixed(input):
            return super().forward(input, hx).to(self.weight_hh.dtype)
        given = (nn.functional.linear(input, self.weight_ih) + self.bias_ih).chunk(3, dim=1)
        kept = (nn.functional.linear(hx, self.weight_hh) + self.bias_hh).chunk(3, dim=1)
        reset, update = (given[0] + kept[0]).sigmoid(), (given[1] + kept[1]).sigmoid()
        return (given[2] + reset * kept[2]).tanh().lerp(hx, update)


class RecurrentActor(GeneralActor):
    """Its memory is the GRU's state and then a 1, so that a 0 there marks the start of a life."""

    def __init__(self, spec: TeamSpec, settings: RecurrentModelSettings, *, hyper_network: bool) -> None:
        super().__init__(spec, settings, hyper_network=hyper_network)
        self.width, self.memory_size = settings.width, settings.width + 1
        self.cell = Cell(settings.width, settings.width)

    def forward(
        self, observation: Observation[Tensor], context: Context, acting: Tensor | None, num_steps: int | None = None
    ) -> Tensor:
        """With `num_steps` it unrolls. Learning comes this way, because torch runs hooks only around `forward`."""
        if num_steps is None:
            return self.step(observation, context, acting)[0]
        return self.unroll(observation, context, acting, num_steps)

    def decide(self, percept: Percept, state: Tensor) -> Tensor:
        """The present bypasses the GRU, so that what needs no memory is learned as quickly as without one."""
        return self.heads(percept.hidden + state, percept)

    def step(self, observation: Observation[Tensor], context: Context, acting: Tensor | None) -> tuple[Tensor, Tensor]:
        percept = self.encoder(observation, context, acting)
        memory = pick(memory_of(observation), percept.samples)[:, : self.memory_size]
        state = self.cell(percept.hidden, memory[:, : self.width])
        remembered = nn.functional.pad(state, (0, 1), value=1.0)
        return self.decide(percept, state), if_acting(remembered, memory, observation, acting)

    def unroll(
        self, observation: Observation[Tensor], context: Context, acting: Tensor | None, num_steps: int
    ) -> Tensor:
        """Logits for an env axis made of runs of `num_steps`. Each run starts from the state that was stored."""

        def by_step(block: Tensor) -> tuple[Tensor, ...]:
            """From [run * step, agent, ...] to a [run, agent, ...] for each step."""
            return block.unflatten(0, (-1, num_steps)).unbind(1)

        percept, memory = self.encoder(observation, context, acting), memory_of(observation)
        if acting is None or acting.dtype is not torch.bool:
            acting = observation.to_act
        inputs = by_step(place(percept.hidden, percept.samples, acting.shape))
        goes_on = by_step(memory[..., self.width : self.memory_size])
        state, states = memory[::num_steps, :, : self.width], []
        for hidden, same_life, acts in zip(inputs, goes_on, by_step(acting), strict=True):
            state, agents = state * same_life, marked(needed(acts))
            advanced = self.cell(pick(hidden, agents), pick(state, agents))
            state = torch.where(acts[..., None], place(advanced, agents, acts.shape), state)
            states.append(state)
        return self.decide(percept, pick(torch.stack(states, dim=1).flatten(0, 1), percept.samples))


class RecurrentNet(ScaledPolicy):
    """The critic reads the actor's stored memory, and sends no gradient into it."""

    actor: RecurrentActor

    def __init__(self, spec: TeamSpec, settings: RecurrentModelSettings, *, hyper_network: bool) -> None:
        super().__init__()
        self.actor = RecurrentActor(spec, settings, hyper_network=hyper_network)
        self.critic = CentralCritic(spec, settings, hyper_network=hyper_network, extra_width=settings.width)
        self.width, self.sequence_steps = settings.width, settings.sequence_steps

    def value(self, observation: Observation[Tensor], context: Context) -> Tensor:
        return self.critic(observation, context, memory_of(observation)[..., : self.width])

    def logits(self, batch: Batch) -> Tensor:
        return self.actor(batch.observation, batch.context, batch.samples, num_steps=batch.sequence_steps)

    def assess(self, batch: Batch) -> tuple[Tensor, Tensor, None]:
        return self.logits(batch), self.value(batch.observation, batch.context), None
