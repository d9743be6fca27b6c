// Which rows a search finds.

// Letters that Unicode does not take apart into a plain one and an accent.
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ς: "σ", "−": "-", "’": "'" };

export const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[^ -~]/g, (letter) => PLAIN[letter] ?? letter)
    .replace(/\s+/g, " ")
    .trim();

// What is searched in a row, worked out once.
export const searchable = (row) => ({
  own: folded([row.text, ...row.earlier, row.label ?? ""].join(" ")),
  line: folded(row.line),
  camera: folded(row.source),
});

// The other terms may be the word's neighbours, so that "no entry" finds both of its words.
const holds = ({ own, line }, terms) =>
  terms.some((term) => own.includes(term)) && terms.every((term) => own.includes(term) || line.includes(term));

// A camera's whole name in the query is a filter. Alone it is one only if no text has it, since a
// camera may be called "gate" or "exit".
export function matcher(query, rows) {
  const words = folded(query);
  if (!words) return () => true;
  const termsOf = (text) => text.split(" ").filter(Boolean);
  const terms = termsOf(words);
  const isText = rows.some((row) => holds(row.searchable, terms));
  return ({ searchable }) => {
    if (holds(searchable, terms)) return true;
    const rest = termsOf(` ${words} `.replace(` ${searchable.camera} `, " "));
    return rest.length ? rest.length < terms.length && holds(searchable, rest) : !isText;
  };
}
