"""The size of a replay in each format, and what a frame costs in headless Chromium, which must be on the PATH."""

import shutil
import statistics
import sys

from playwright.sync_api import sync_playwright

from hmp_pl.commands.arguments import make_contest
from hmp_pl.replay.battle.gif import replay_gif
from hmp_pl.replay.contests import record_contest
from hmp_pl.replay.page import replay_page
from hmp_pl.runs.players import Contestant

TASKS = ("uhmap_adversial", "uhmap_huge")
FRAME_COSTS = """(orbiting) => {
    player.seek(0);
    player.aim({ orbiting });
    const { scene, camera, recording } = player;
    return Array.from({ length: 2 * recording.num_steps }, (_, index) => {
        const start = performance.now();
        camera.update(recording, index / 2, scene.canvas, Infinity);
        scene.draw(recording, index / 2, null);
        scene.context.getImageData(0, 0, 1, 1); // waits for the pixels
        return performance.now() - start;
    });
}"""


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        print(f"Chromium {browser.version}")
        for task in TASKS:
            replay = record_contest(make_contest(Contestant("lined_attack"), env=task), seed=0, episode=0)
            html = replay_page(replay)
            files = {"html": html.encode(), "json": replay.to_json(), "gif": replay_gif(replay)}
            sizes = ", ".join(f"{name} {len(content) / 1000:,.0f} kB" for name, content in files.items())
            print(f"{task}: {replay.num_steps} steps, {sizes}")
            page = browser.new_page(viewport={"width": 1280, "height": 760})
            page.set_content(html)
            page.locator("#play").wait_for()
            for view in ("top", "orbit"):
                costs = page.evaluate(FRAME_COSTS, view == "orbit")
                slow = statistics.quantiles(costs, n=20)[-1]
                print(f"  {view}: median {statistics.median(costs):.1f} ms, 95th percentile {slow:.1f} ms", flush=True)
            page.close()


if __name__ == "__main__":
    main()
