// The live view: asks `hmp-pl watch` for one episode after another.

const RETRY_MS = 1000;

async function fetchEpisode(number) {
  for (;;) {
    let answer;
    try {
      answer = await (await fetch(`episodes/${number}`)).json();
    } catch {
      answer = { waiting: "hmp-pl watch is not answering. Playing resumes when it is back." };
    }
    byId("notice").textContent = answer.waiting ?? "";
    if (answer.packed && answer.viewer !== document.body.dataset.viewer) {
      location.reload(); // the run has turned out to need the other viewer
      return new Promise(() => {});
    }
    if (answer.packed) return unpack(answer.packed);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function playLive(player) {
  byId("live").hidden = false;
  for (let number = 0; ; number++) {
    player.load(await fetchEpisode(number));
    await new Promise((resolve) => (player.onFinished = resolve));
  }
}
