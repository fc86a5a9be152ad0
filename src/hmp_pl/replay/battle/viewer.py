"""Records and draws the UHMAP tasks."""

from collections.abc import Sequence
from typing import Any

from hmp_pl.envs.uhmap.task.settings import TaskSettings
from hmp_pl.errors import UserError
from hmp_pl.replay.battle.format import Replay
from hmp_pl.replay.battle.framing import follow_action
from hmp_pl.replay.battle.recording import record
from hmp_pl.replay.common.viewer import Take


class BattleViewer:
    name = "battle"
    scripts: Sequence[str] = ("recording", "brush", "obstacles", "scene", "timeline", "panel")
    model = Replay

    def check(self, task: TaskSettings, *, ticks: int | None, teammates: bool) -> None:
        if ticks is not None:
            raise UserError(f"--ticks is for the realm, which never ends; an episode of {task.name} is recorded whole")

    def title(self, names: Sequence[str], side: int) -> str:
        return " against ".join(names)

    def record(self, task: TaskSettings, take: Take) -> Replay:
        return record(task, take)

    def framing(self, replay: Replay) -> list[Any]:
        return follow_action(replay).round(2).tolist()

    def gif(self, replay: Replay) -> bytes:
        from hmp_pl.replay.battle.gif import replay_gif

        return replay_gif(replay)

    def summarise(self, replay: Replay) -> tuple[dict[str, Any], str]:
        result, outcome = replay.result, "unfinished"
        if result:
            winners = " and ".join(replay.teams[team].name for team in result.winners)
            verdict = f"won by {winners}" if winners else "drawn" if len(replay.playing_teams) > 1 else "ended"
            outcome = f"{verdict}, {result.explanation}"
        facts = {
            "teams": [team.name for team in replay.playing_teams],
            "length": replay.num_steps,
            "returns": [team.returns[-1] for team in replay.playing_teams],
            "result": result and result.model_dump(),
        }
        return facts, f"{outcome}, after {replay.num_steps} steps"
