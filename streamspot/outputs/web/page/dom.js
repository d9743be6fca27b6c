// Scene text reaches the page only through textContent, title and fillText, so it stays text.

export const find = (selector) => document.querySelector(selector);

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

// Writing the same text again would end a selection, and be announced again by a screen reader.
export function fill(parent, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const element = parent.querySelector(selector);
    if (element.textContent === text) continue;
    element.textContent = text;
    if (element.classList.contains("clipped")) element.title = text;
  }
}

// Moves no child that is already in its place, so that scrolling and focus stay.
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

const TIME = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });

// The time of day in the browser's zone, with the date unless that is today.
export function timeOfDay(seconds) {
  const date = new Date(1000 * seconds);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? TIME.format(date) : `${DAY.format(date)} ${TIME.format(date)}`;
}
