"""A program that holds a local Ray cluster. It prints the address, and ends the cluster when its input closes."""

import logging
import os
import sys


def main() -> None:
    announcement = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Ray's processes must not hold the pipe open

    import ray

    ray.init(
        address="local",
        num_cpus=int(sys.argv[1]),
        num_gpus=0,
        resources={"TPU": 0},  # on finding one, Ray would ask the cloud's metadata service about it
        include_dashboard=False,
        log_to_driver=False,
        logging_level=logging.ERROR,
    )
    with announcement:
        print(ray.get_runtime_context().gcs_address, file=announcement)
    sys.stdin.read()
    ray.shutdown()


if __name__ == "__main__":
    main()
