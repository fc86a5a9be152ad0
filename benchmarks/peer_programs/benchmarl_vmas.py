"""Trains BenchMARL's MAPPO or MASAC on a task of VMAS as it comes, and prints the CPU time and the greedy return."""

import json
import sys
import tempfile
import time
from typing import Any

import torch
from benchmarl.algorithms import MappoConfig, MasacConfig
from benchmarl.environments import VmasTask
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from torchrl.envs import ExplorationType, set_exploration_type


def train(asked: dict[str, Any], folder: str) -> dict[str, float]:
    config, task = ExperimentConfig.get_from_yaml(), VmasTask[asked["task"].upper()].get_from_yaml()
    assert {key: task.config[key] for key in asked["kwargs"]} == asked["kwargs"], "both should play the same game"
    config.save_folder, config.loggers, config.create_json = folder, [], False
    config.evaluation = config.render = False
    config.max_n_frames, config.evaluation_episodes = asked["env_steps"], asked["episodes"]
    # With its default of 10 worlds, VMAS's cost for each call would swamp the trainer's.
    config.on_policy_n_envs_per_worker = config.off_policy_n_envs_per_worker = 60
    algorithm = {"mappo": MappoConfig, "masac": MasacConfig}[asked["algo"]].get_from_yaml()
    started = time.process_time()
    experiment = Experiment(task, algorithm, MlpConfig.get_from_yaml(), seed=asked["seed"], config=config)
    experiment.close = lambda: None  # its worlds for evaluation are needed below
    experiment.run()
    seconds = time.process_time() - started
    with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
        played = experiment.test_env.rollout(task.config["max_steps"], experiment.policy, break_when_any_done=False)
    done = played["next", "done"][..., 0].long()
    is_first_episode = done.cumsum(dim=1) == done
    returns = (played["next", "agents", "reward"].mean(dim=(2, 3)) * is_first_episode).sum(dim=1)
    return {"seconds": seconds, "score": returns.mean().item()}


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(train(json.loads(sys.argv[1]), scratch)))
