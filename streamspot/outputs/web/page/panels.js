// A panel for each source: its picture, its state and the cause of that.

import { fill, find, fromTemplate, setChildren } from "./dom.js";
import { drawArea, drawWords } from "./drawing.js";
import { LabelLayout } from "./labels.js";
import { ZonePicker } from "./zone.js";

let panels = new Map();

class Panel {
  element = fromTemplate("source");
  #view = this.element.querySelector(".view");
  #canvas = this.element.querySelector("canvas");
  #layout = new LabelLayout();
  #status;
  #frame;
  #picture;
  #picker;

  constructor(name) {
    fill(this.element, { h2: name });
    const toggle = () => enlarge(this.element);
    this.element.querySelector(".enlarge").onclick = toggle;
    const bar = this.element.querySelector(".zone");
    this.#picker = new ZonePicker(this.#canvas, bar, { onChange: () => this.#draw(), onClick: toggle });
    new ResizeObserver(() => {
      this.#layout = new LabelLayout();
      this.#draw();
    }).observe(this.#view);
  }

  showStatus(status) {
    const { state, cause, fps, delay, dropped } = (this.#status = status);
    const rate = `${fps < 3 ? fps : Math.round(fps)} fps`;
    const figures = state === "live" ? `${rate} · ${Math.round(1000 * delay)} ms delay · ${dropped} dropped` : "";
    fill(this.element, { ".state": state, ".cause": cause, ".figures": figures });
    if (this.element.dataset.state === state) return;
    this.element.dataset.state = state;
    this.#draw();
  }

  showOffline() {
    if (["ended", "failed"].includes(this.#status.state)) return;
    this.showStatus({ ...this.#status, state: "unknown", cause: "No contact with streamspot." });
  }

  // The picture and its words come in one update and are drawn together, so boxes never trail.
  showFrame(frame, picture) {
    this.#picture?.close();
    [this.#frame, this.#picture] = [frame, picture];
    this.#view.style.setProperty("--shape", frame.width / frame.height);
    this.#draw();
  }

  #draw() {
    const [frame, canvas] = [this.#frame, this.#canvas];
    if (!frame) return;
    const room = this.#view.getBoundingClientRect();
    const scale = Math.min(room.width / frame.width, room.height / frame.height);
    const size = [frame.width * scale, frame.height * scale];
    [canvas.width, canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
    [canvas.style.width, canvas.style.height] = size.map((side) => `${side}px`);
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.drawImage(this.#picture, 0, 0, ...size);
    const fractions = (edges) =>
      Math.max(...edges) <= 1 ? edges : edges.map((edge, i) => edge / (i % 2 ? frame.height : frame.width));
    for (const edges of this.#status.ignore) drawArea(context, fractions(edges), size, "#ff7a70", "#0c101699");
    for (const edges of this.#status.zones) drawArea(context, fractions(edges), size, "#ffffff");
    if (this.#picker.edges) drawArea(context, this.#picker.edges, size, "#ffc857", "#ffc85733");
    if (this.#status.state === "live") drawWords(context, frame.words, scale, size, this.#layout);
  }
}

// Fills the window with one panel. Given that panel again, or none, it shows them all.
function enlarge(chosen) {
  for (const { element } of panels.values()) {
    const isLarge = element.classList.toggle("large", element === chosen && !element.matches(".large"));
    element.querySelector(".enlarge").ariaPressed = isLarge;
  }
}

addEventListener("keydown", ({ key, target, ctrlKey, altKey, metaKey }) => {
  if (key === "Escape") enlarge(null);
  if (ctrlKey || altKey || metaKey || target.matches("input, select")) return;
  if (/^[1-9]$/.test(key)) enlarge([...panels.values()][key - 1]?.element);
});

export function showPanels(statuses) {
  panels = new Map(statuses.map(({ source }) => [source, panels.get(source) ?? new Panel(source)]));
  for (const status of statuses) panels.get(status.source).showStatus(status);
  setChildren(find("#sources"), [...panels.values()].map((panel) => panel.element));
  find("#sources").style.setProperty("--columns", Math.ceil(Math.sqrt(panels.size)));
}

export const showFrame = (frame, picture) => panels.get(frame.source)?.showFrame(frame, picture);

export const showPanelsOffline = () => panels.forEach((panel) => panel.showOffline());

// Another run's source of the same name may be another camera.
export const forgetPanels = () => panels.clear();
