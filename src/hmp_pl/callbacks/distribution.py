"""What a job of several processes adds to an update's row."""

from hmp_pl.callbacks.base import Job, UpdateCallback
from hmp_pl.callbacks.evaluation import Evaluation
from hmp_pl.datamodules.remote.worker_pool import WorkerPool
from hmp_pl.errors import EnvFailure
from hmp_pl.tensors import ranks


class FirstRankEvaluation(Evaluation):
    """The other ranks get the scores, and so admit the same members to their leagues."""

    def after_update(self) -> None:
        known = set(self.job.row)
        if ranks.is_first():
            try:
                super().after_update()
            except EnvFailure as error:
                self.job.failure = error
        self.job.row |= ranks.of_first({key: value for key, value in self.job.row.items() if key not in known})


class RayTraffic(UpdateCallback):
    def __init__(self, job: Job, workers: WorkerPool) -> None:
        super().__init__(job)
        self._workers = workers

    def after_update(self) -> None:
        pools = ranks.gathered(self._workers.finish_update())
        self.job.row |= {f"ray/{name}": sum(traffic[name] for traffic in pools) for name in pools[0]}
