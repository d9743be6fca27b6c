// A rectangle dragged over a picture, and the --zone value for it.

import { boundsOf, clamp } from "./labels.js";

const LEAST_PIXELS = 6; // a shorter drag is a click

export class ZonePicker {
  edges = null; // left, top, right and bottom, as fractions of the picture

  constructor(canvas, bar, { onChange, onClick }) {
    const [value, copy, clear] = bar.children;
    let start = null;
    let isDrag = false;
    const show = (edges) => {
      this.edges = edges;
      bar.hidden = !edges || !!start;
      value.value = edges ? `--zone ${edges.map((edge) => +edge.toFixed(3))}` : "";
      copy.textContent = "Copy";
      onChange();
    };
    canvas.onpointerdown = (event) => {
      if (event.button) return;
      [start, isDrag] = [event, false];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!start) return;
      isDrag ||= Math.hypot(event.x - start.x, event.y - start.y) >= LEAST_PIXELS;
      if (!isDrag) return;
      const { left, top, width, height } = canvas.getBoundingClientRect();
      const corner = ({ x, y }) => [clamp((x - left) / width, 0, 1), clamp((y - top) / height, 0, 1)];
      const edges = boundsOf([start, event].map(corner));
      const shorterSide = Math.min((edges[2] - edges[0]) * width, (edges[3] - edges[1]) * height);
      show(shorterSide >= LEAST_PIXELS ? edges : null);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      start = null;
      show(isDrag && event.type === "pointercancel" ? null : this.edges);
    };
    canvas.parentElement.onclick = () => {
      if (!isDrag) onClick();
      isDrag = false;
    };
    copy.onclick = () => {
      value.select();
      // Over plain HTTP from another computer, a page has no navigator.clipboard.
      if (document.execCommand("copy")) copy.textContent = "Copied";
    };
    clear.onclick = () => show(null);
  }
}
