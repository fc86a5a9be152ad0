"""Trains BenchMARL's MAPPO on simple_spread with the given settings, and prints each update's return and time."""

import itertools
import json
import sys
import tempfile
import time
from typing import Any

import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from mpe2 import simple_spread_v4
from torchrl.envs import PettingZooWrapper


class Spread(PettingZooClass):
    """BenchMARL's own task asks for a module that has left PettingZoo for mpe2."""

    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any) -> Any:
        options = {"categorical_actions": True, "return_state": True, "device": device}
        seeds = itertools.count(1000 * (seed or 0))  # with one seed, all worlds would start every episode alike
        return lambda: PettingZooWrapper(simple_spread_v4.parallel_env(), seed=next(seeds), **options)


class Returns(Callback):
    def __init__(self) -> None:
        super().__init__()
        self.values: list[float] = []
        self.times: list[float] = []

    def on_train_end(self, training_td: Any, group: str) -> None:
        self.times.append(time.perf_counter())

    def on_batch_collected(self, batch: Any) -> None:
        self.values.append(self.experiment.mean_return)


def train(ours: dict[str, Any], folder: str) -> dict[str, Any]:
    config, algorithm, network = (kind.get_from_yaml() for kind in (ExperimentConfig, MappoConfig, MlpConfig))
    config.save_folder, config.loggers, config.create_json = folder, [], False
    config.evaluation = config.render = config.prefer_continuous_actions = False
    config.max_n_frames, config.max_n_iters = None, ours["updates"]
    config.on_policy_n_envs_per_worker = ours["worlds"]
    config.on_policy_collected_frames_per_batch = ours["env_steps_per_update"]
    config.on_policy_minibatch_size = ours["env_steps_per_update"] // ours["minibatches"]
    config.on_policy_n_minibatch_iters = ours["passes"]
    config.lr, config.gamma = ours["learning_rate"], ours["gamma"]
    algorithm.lmbda, algorithm.entropy_coef = ours["gae_lambda"], ours["entropy"]
    network.num_cells = [ours["width"]] * 2
    returns, task = Returns(), Spread("SIMPLE_SPREAD", {"max_cycles": 25})
    experiment = Experiment(task, algorithm, network, seed=ours["seed"], config=config, callbacks=[returns])
    started = time.perf_counter()
    experiment.run()
    return {"returns": returns.values, "seconds": [end - started for end in returns.times]}


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(train(json.loads(sys.argv[1]), scratch)))
