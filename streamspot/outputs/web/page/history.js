// The rows of every run that this tab has seen, and the search among them.

import { matcher, searchable } from "./search.js";

const KEPT = 5000; // rows that are out of view, besides the results of the open search
const KEPT_RESULTS = 10000;

export class History {
  #rows = new Map();
  #runs = [];
  #inView = new Set();
  #heardAt = 0;
  #since = 0; // every sighting after this time is here
  #matches = null;
  reach = 0; // the same, for the results of the search
  added = 0;

  note({ run, now, rows, in_view, since }) {
    if (!this.#runs.includes(run)) {
      // Between two runs nothing was seen, so the older rows still count.
      if (this.#runs.length) this.#heardAt = Math.max(this.#heardAt, since);
      this.#runs.push(run);
    }
    if (since > this.#heardAt) this.#since = this.reach = Math.max(this.#since, since);
    this.#heardAt = Math.max(now, since);
    const keyOf = (number) => this.#runs.indexOf(run) * 2 ** 40 + number;
    for (const row of rows) {
      const key = keyOf(row.number);
      if (!this.#rows.has(key)) this.added++;
      this.#rows.set(key, { ...row, key, searchable: searchable(row) });
    }
    this.#inView = new Set(in_view.map(keyOf));
    if (rows.length) this.#trim();
  }

  noteOffline() {
    this.#inView.clear();
  }

  isInView = (row) => !row.reason && this.#inView.has(row.key);

  get sources() {
    return [...this.#rows.values()].map((row) => row.source);
  }

  search(query, source) {
    const hasText = matcher(query, [...this.#rows.values()]);
    this.#matches = query.trim() || source ? (row) => (!source || row.source === source) && hasText(row) : null;
    this.reach = this.#since;
  }

  get isSearching() {
    return !!this.#matches;
  }

  // The newest first.
  results() {
    return [...this.#rows.values()].filter(this.#matches ?? (() => true)).sort((a, b) => b.key - a.key);
  }

  #trim() {
    if (this.#rows.size <= KEPT) return;
    const lastSeen = (row) => row.last ?? row.first;
    const gone = [...this.#rows.values()].filter((row) => !this.isInView(row));
    let [results, others] = [0, 0];
    for (const row of gone.sort((a, b) => lastSeen(b) - lastSeen(a) || b.key - a.key)) {
      const isResult = this.#matches?.(row);
      if (isResult ? ++results <= KEPT_RESULTS : ++others <= KEPT) continue;
      this.#rows.delete(row.key);
      this.#since = Math.max(this.#since, lastSeen(row));
      if (isResult || !this.#matches) this.reach = Math.max(this.reach, lastSeen(row));
    }
  }
}
