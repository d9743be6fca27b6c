// Draws zones, boxes and labels, in CSS pixels.

import { clamp, leader, shortened } from "./labels.js";

const INK = "#0c1016";

export const colourOf = (id) => `hsl(${(137 + 222.5 * id) % 360} 95% 68%)`;

function outline(context, points, colour, width) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.closePath();
  context.lineJoin = "round";
  // A dark edge keeps a light line visible on a light sign.
  for (const style of [[`${INK}99`, 2 * width], [colour, width]]) {
    [context.strokeStyle, context.lineWidth] = style;
    context.stroke();
  }
}

// `edges` are fractions of the picture's `size`.
export function drawArea(context, edges, size, colour, shade = "transparent") {
  const [left, top, right, bottom] = edges.map((edge, index) => edge * size[index % 2]);
  context.fillStyle = shade;
  context.fillRect(left, top, right - left, bottom - top);
  context.setLineDash([8, 6]);
  outline(context, [[left, top], [right, top], [right, bottom], [left, bottom]], colour, 2);
  context.setLineDash([]);
}

export function drawWords(context, words, scale, size, layout) {
  const letters = clamp(Math.round(Math.max(...size) / 65), 11, 18);
  const pad = Math.round(letters / 4);
  context.font = `600 ${letters}px system-ui, sans-serif`;
  const ids = words.map((word) => word.id);
  const quads = words.map((word) => word.quad.map(([x, y]) => [x * scale, y * scale]));
  const texts = words.map((word) => shortened(word.text));
  const widths = texts.map((text) => context.measureText(text).width + 2 * pad);
  const labels = layout.place(ids, quads, widths, letters + pad, size);
  labels.forEach((label, index) => {
    if (label) outline(context, leader(label, quads[index]), colourOf(ids[index]), 1);
  });
  const thickness = size[0] < 600 ? 1 : 2;
  quads.forEach((quad, index) => outline(context, quad, colourOf(ids[index]), thickness));
  labels.forEach((label, index) => {
    if (!label) return;
    const [left, top, right, bottom] = label;
    context.fillStyle = colourOf(ids[index]);
    context.beginPath();
    context.roundRect(left, top, right - left, bottom - top, pad);
    context.fill();
    context.fillStyle = INK;
    context.fillText(texts[index], left + pad, top + letters);
  });
}
