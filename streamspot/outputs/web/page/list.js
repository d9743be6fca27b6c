// The list: a row for each word or sign, updated in place.

import { fill, find, fromTemplate, setChildren, timeOfDay } from "./dom.js";
import { colourOf } from "./drawing.js";
import { History } from "./history.js";

const PAGE_ROWS = 200;
const RENDER_MILLISECONDS = 250;
const STATES = { unseen: "gone", cut: "gone at a cut", outage: "camera away", ended: "video ended", stopped: "run stopped" };

const [search, camera, pause, more] = ["#search", "#camera", "#pause", "#more"].map(find);
const history = new History();
let elements = new Map();
let cameras = [];
let shownRows = PAGE_ROWS;
let pausedAt = null; // how many rows had been added by then
let timer = null;

const lasting = (seconds) =>
  seconds < 100 ? `${Math.max(1, Math.round(seconds))} s` : `${Math.round(seconds / 60)} min`;
const position = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function rowElement(row) {
  const element = elements.get(row.key) ?? fromTemplate("row");
  const inView = history.isInView(row);
  const when = row.position === null ? row.last && `for ${lasting(row.last - row.first)}` : `at ${position(row.position)}`;
  const remarks = [row.label, row.earlier.length && `was ${row.earlier[0]}`, row.line !== row.text && row.line];
  fill(element, {
    ".text": row.text,
    ".status": inView ? "in view" : (STATES[row.reason] ?? "unknown"),
    time: timeOfDay(row.first),
    ".source": [row.source, when].filter(Boolean).join(" · "),
    ".confidence": `${Math.round(100 * row.confidence)}%`,
    ".remarks": remarks.filter(Boolean).join(" · "),
  });
  element.classList.toggle("in-view", inView);
  element.style.setProperty("--colour", colourOf(row.id));
  const image = element.querySelector("img");
  const crop = `data:image/jpeg;base64,${row.crop}`;
  if (row.crop && image.src !== crop) image.src = crop;
  return element;
}

function render() {
  const results = history.results();
  const shown = results.filter((row, index) => index < shownRows || history.isInView(row));
  elements = new Map(shown.map((row) => [row.key, rowElement(row)]));
  setChildren(find("#events"), [...elements.values()]);
  more.hidden = shown.length === results.length;
  const [one, many] = history.isSearching ? ["match", "matches"] : ["sighting", "sightings"];
  const count = `${results.length || "no"} ${results.length === 1 ? one : many}`;
  fill(document, {
    "#summary": history.reach ? `${count} since ${timeOfDay(history.reach)}` : "",
    "#more": `Show older (${results.length - shown.length} more)`,
  });
  const names = [...new Set([...cameras, ...history.sources, camera.value])].filter(Boolean);
  const [all, ...options] = camera.options;
  const optionFor = (name) => options.find((option) => option.value === name) ?? new Option(name, name);
  setChildren(camera, [all, ...names.map(optionFor)]);
  camera.hidden = names.length < 2;
}

function refresh() {
  const waiting = pausedAt === null ? 0 : history.added - pausedAt;
  fill(document, { "#pause": pausedAt === null ? "Pause" : waiting ? `Resume (${waiting} new)` : "Resume" });
  timer ??= setTimeout(() => {
    timer = null;
    if (pausedAt === null) render();
  }, RENDER_MILLISECONDS);
}

// What the user asks for is shown at once, also during a pause.
function renderNow() {
  if (pausedAt !== null) pausedAt = history.added;
  render();
  refresh();
}

search.oninput = camera.onchange = () => {
  history.search(search.value, camera.value);
  shownRows = PAGE_ROWS;
  renderNow();
};
more.onclick = () => {
  shownRows += PAGE_ROWS;
  renderNow();
};
pause.onclick = () => {
  pausedAt = pausedAt === null ? history.added : null;
  pause.ariaPressed = pausedAt !== null;
  if (pausedAt === null) render();
  refresh();
};

export function showRows(update) {
  cameras = update.panels.map((panel) => panel.source);
  history.note(update);
  refresh();
}

export function showRowsOffline() {
  history.noteOffline();
  refresh();
}
