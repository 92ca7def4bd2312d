// Users' text only ever becomes text nodes.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) node.append(child);
  return node;
}

const byId = (id) => document.getElementById(id);
const note = (...children) => element("p", { className: "note" }, ...children);

// Offsets count code points, as Python does, while JavaScript's own count an emoji twice.
function markedPassage(text, marks) {
  const letters = Array.from(text);
  const edges = new Set([0, letters.length, ...marks.flatMap((mark) => [mark.start, mark.end])]);
  const cuts = [...edges].sort((a, b) => a - b);
  const parts = cuts.slice(1).map((end, i) => {
    const piece = letters.slice(cuts[i], end).join("");
    const kinds = marks.filter((m) => m.start <= cuts[i] && end <= m.end).map((m) => m.kind);
    return kinds.length ? element("mark", { className: kinds.join(" ") }, piece) : piece;
  });
  return element("p", { className: "passage", dir: "auto" }, parts);
}

// The map's heads are turned to save width. Square characters need no turning, and stay upright.
const SQUARE = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{Emoji_Presentation}\uff01-\uff60]/u;

// A row for each passage token: its start and end probability, Q2C, then C2Q over the question.
function heatMap(explanation, isMarked = (i) => explanation.answer_tokens.includes(i)) {
  const own = { start: explanation.start_probs, end: explanation.end_probs, Q2C: explanation.q2c };
  const columns = Object.entries(own).filter(([, values]) => values);
  if (!columns.some(([, values]) => values.some(Boolean))) return []; // as after a sure abstention
  const edge = columns.length;
  explanation.question?.forEach((word, j) => columns.push([word, explanation.c2q.map((row) => row[j])]));

  const cell = (tag, j, ...children) => element(tag, { className: j === edge ? "edge" : "" }, ...children);
  const head = columns.map(([name], j) => cell("th", j, element("span", { className: SQUARE.test(name) ? "" : "turned" }, name)));
  const rows = explanation.tokens.map((token, i) => {
    const cells = columns.map(([name, values], j) => {
      const percent = Math.round(100 * values[i]);
      const node = cell("td", j, j < edge && percent ? String(percent) : "");
      node.title = `${token}, ${name}: ${percent}%`;
      node.style.setProperty("--weight", values[i]);
      return node;
    });
    return element("tr", { className: isMarked(i) ? "focus" : "" }, element("th", {}, token), cells);
  });
  const table = element("table", {}, element("thead", {}, element("tr", {}, element("th"), head)), element("tbody", {}, rows));
  const attention = " Q2C is the question's attention over the passage; the columns after it are each token's attention over the question (C2Q).";
  return [
    element("div", { className: "heat", tabIndex: 0 }, table),
    note("Each token's chance, in percent, of starting and ending the answer.", explanation.c2q ? attention : ""),
  ];
}

// Scrolls each box, and not the page, to the answer.
function showAnswers(root) {
  for (const box of root.querySelectorAll(".passage, .heat")) {
    const target = box.querySelector(".predicted, .focus") ?? box.querySelector(".gold");
    if (target) box.scrollTop = target.offsetTop - box.clientHeight / 2;
  }
}
