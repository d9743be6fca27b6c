// Places labels so that they cover neither words nor each other.
// Recordings have the same rule in files/labels.py, which explains it. A test compares the two.

const MAX_LETTERS = 32;
const MARGIN = 2;
const RINGS = 6;
const SIDES = [
  [[0, 0], [0, 1], [0, -1]],
  [[0, 1], [0, 0], [0, 1]],
  [[1, 0], [1, 1], [0, -1]],
  [[1, 1], [1, 0], [0, 1]],
  [[1, 0.5], [0, 0.5], [1, 0]],
  [[0, 0.5], [1, 0.5], [-1, 0]],
  [[1, 0], [0, 1], [1, -1]],
  [[0, 0], [1, 1], [-1, -1]],
  [[1, 1], [0, 0], [1, 1]],
  [[0, 1], [1, 0], [-1, 1]],
];
const PLACES = [...Array(RINGS * SIDES.length).keys()];

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

export class LabelLayout {
  #places = new Map();

  // Each word's label as [left, top, right, bottom], or null where there is no room near it.
  place(ids, quads, widths, height, picture) {
    const taken = quads.map(boundsOf);
    const before = this.#places;
    this.#places = new Map();
    const labels = ids.map(() => null);
    for (const index of [...ids.keys()].sort((a, b) => ids[a] - ids[b])) {
      const at = (place) => labelAt(place, taken[index], [widths[index], height], picture);
      const isFree = (label) => !taken.some((other) => touch(label, other));
      const place = [before.get(ids[index]) ?? 0, ...PLACES].find((each) => isFree(at(each)));
      if (place === undefined) continue;
      this.#places.set(ids[index], place);
      taken.push((labels[index] = at(place)));
    }
    return labels;
  }
}

function labelAt(place, word, size, picture) {
  const [onWord, onLabel, outwards] = SIDES[place % SIDES.length];
  const away = MARGIN + Math.floor(place / SIDES.length) * (size[1] + MARGIN);
  const [left, top] = [0, 1].map((axis) => {
    const anchor = word[axis] + onWord[axis] * (word[axis + 2] - word[axis]);
    return clamp(anchor - onLabel[axis] * size[axis] + outwards[axis] * away, 0, picture[axis] - size[axis]);
  });
  return [left, top, left + size[0], top + size[1]];
}

const touch = (a, b) => a[0] < b[2] + 1 && a[2] > b[0] - 1 && a[1] < b[3] + 1 && a[3] > b[1] - 1;

export function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

// The ends of a line from a label to the nearest corner of its word.
export function leader([left, top, right, bottom], quad) {
  const length = ([start, end]) => Math.hypot(start[0] - end[0], start[1] - end[1]);
  const lines = quad.map(([x, y]) => [[clamp(x, left, right), clamp(y, top, bottom)], [x, y]]);
  return lines.reduce((a, b) => (length(a) <= length(b) ? a : b));
}

export function shortened(text) {
  const letters = [...text];
  return letters.length <= MAX_LETTERS ? text : `${letters.slice(0, MAX_LETTERS - 1).join("")}…`;
}
