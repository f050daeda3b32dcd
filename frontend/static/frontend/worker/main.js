// The worker's loop: show a turn, send its answer, show the next.
import { showClips, shownClips } from "./clips.js";
import { Refusal, retryNow } from "./connection.js";
import { ask, showInstructions } from "./dialogs.js";
import { discardDraft, focusField, lockField, openDraft, readCaption, showError } from "./field.js";
import { recall, remember } from "./memory.js";
import { campaignServer, previewServer } from "./server.js";

const CHECK_AGAIN_AFTER = 20_000;

const page = document.getElementById("work");
const offline = document.getElementById("offline");
const isPreview = !page.dataset.answer;
const server = (isPreview ? previewServer : campaignServer)(page.dataset, (lost) => (offline.hidden = !lost));
let turn = { status: "loading" };
let busy = false;

function show(next) {
  const changed = next.status !== turn.status || next.assignment !== turn.assignment;
  showTally(next.answered);
  turn = next;
  Object.assign(page.dataset, { status: turn.status, assignment: turn.assignment ?? "" });
  for (const part of page.querySelectorAll("[data-when]")) {
    part.hidden = !part.dataset.when.split(" ").includes(turn.status);
  }
  showClips(turn.clips ?? [], turn.ahead);
  if (turn.status === "working") {
    if (changed) openDraft(isPreview ? null : `draft:${page.dataset.turn}:${turn.assignment}`);
    focusField();
  } else if (changed) page.querySelector(".rest:not([hidden])").focus();
}

function showTally(answered) {
  const tally = document.getElementById("tally");
  tally.textContent = answered ? `${answered} ${answered === 1 ? "group" : "groups"} done` : "";
  tally.classList.remove("saved");
  if (answered > turn.answered) requestAnimationFrame(() => tally.classList.add("saved"));
}

function setBusy(isBusy) {
  busy = isBusy;
  page.setAttribute("aria-busy", isBusy);
  lockField(isBusy);
}

// One exchange with the server at a time.
async function advance(exchange) {
  if (busy) return retryNow();
  setBusy(true);
  try {
    show(await exchange());
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 404) show({ status: "refused" });
    else showError(error.message);
  } finally {
    setBusy(false);
  }
}

const refresh = () => advance(server.turn);
const send = (answer) =>
  advance(async () => {
    const next = await server.send({ assignment: turn.assignment, ...answer });
    discardDraft();
    return next;
  });

document.getElementById("answer").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = readCaption();
  if (text === null) return;
  const broken = shownClips().find((clip) => clip.broken);
  if (broken) showError(`Video ${broken.number} did not load. Try it again, or choose “A video will not play”.`);
  else send({ outcome: "caption", text });
});

document.addEventListener("click", async ({ target }) => {
  if (target.closest("#offline button")) retryNow();
  else if (target.closest("[data-again]")) refresh();
  else if (target.closest("#open-instructions")) {
    await showInstructions("Back to the task");
    if (turn.status === "working") focusField();
  } else if (target.dataset.ask && !busy) {
    const answer = await ask(target.dataset.ask, shownClips());
    if (answer) send(answer);
    else focusField();
  }
});

setInterval(() => {
  // A hidden tab would reserve a group that nobody is looking at.
  if (["paused", "waiting"].includes(turn.status) && !document.hidden) refresh();
}, CHECK_AGAIN_AFTER);

// Nothing is reserved while the worker reads. Sound needs a click first, so they always get this.
const startedKey = `started:${page.dataset.turn}`;
const mustRead = isPreview || "sound" in page.dataset || !recall(startedKey);
if (mustRead && !("closed" in page.dataset)) await showInstructions("Start");
if (!isPreview) remember(startedKey, true);
refresh();
