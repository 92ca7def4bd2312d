const PAGE = 50;
const { passages, questions, block } = JSON.parse(byId("questions").textContent);
const isRight = (answer) => answer.kind === "right";
const FILTERS = {
  all: () => true,
  errors: (answers) => !answers.every(isRight),
  differ: ([a, b]) => a.text !== b.text,
  "only A": ([a, b]) => isRight(a) && !isRight(b),
  "only B": ([a, b]) => isRight(b) && !isRight(a),
};
let matches = [];
let first = 0;
let opened = null;

async function explanationOf(model, number) {
  const text = byId(`block-${model}-${Math.floor(number / block)}`).textContent;
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(stream).json())[number % block];
}

async function answerView(number, answer, model) {
  const question = questions[number];
  const spans = [[answer.span, "predicted"], ...question.gold_spans.map((span) => [span, "gold"])];
  const marksIn = (index) => spans.filter(([[at]]) => at === index).map(([[, start, end], kind]) => ({ start, end, kind }));
  const name = question.answers.length > 1 ? "AB"[model] : "Predicted";
  return [
    element("h3", { className: `model${model}` }, `${name}: ${answer.text || "(no answer)"}`),
    note(`${answer.kind}, score ${answer.score.toFixed(2)}`),
    ...question.passages.map((passage, index) => markedPassage(passages[passage], marksIn(index))),
    ...heatMap(await explanationOf(model, number)),
  ];
}

async function openExample(number, button) {
  opened = number;
  byId("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  button.setAttribute("aria-current", "true");
  const { id, question, gold, answers } = questions[number];
  const views = await Promise.all(answers.map((answer, model) => answerView(number, answer, model)));
  if (opened !== number) return;
  const legend = ["gold", "predicted"].flatMap((kind) => [" ", element("mark", { className: kind }, kind)]);
  byId("detail").replaceChildren(
    element("h3", {}, question),
    element("p", {}, `Gold: ${gold.join(" | ") || "(no answer)"}`),
    note(`Id ${id}. In the passage:`, legend),
    ...views.flat(),
  );
  showAnswers(byId("detail"));
}

function turnTo(position) {
  first = position;
  const numbers = matches.slice(first, first + PAGE);
  const buttons = numbers.map((number) => {
    const { question, answers } = questions[number];
    const kinds = answers.map((answer) => answer.kind).join(" · ");
    const button = element("button", {}, question, element("span", { className: "note" }, kinds));
    button.onclick = async () => {
      await openExample(number, button);
      byId("detail").firstElementChild?.scrollIntoView({ block: "nearest" }); // on a phone it lies below
    };
    return button;
  });
  byId("list").replaceChildren(...buttons);
  byId("list").scrollTop = 0;
  byId("count").textContent = numbers.length ? `${first + 1}–${first + numbers.length} of ${matches.length}` : "none";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= matches.length;
  opened = null;
  if (numbers.length) openExample(numbers[0], buttons[0]);
  else byId("detail").replaceChildren();
}

function filter() {
  const chosen = byId("filter").value;
  const passes = FILTERS[chosen] ?? ((answers) => answers.some((answer) => answer.kind === chosen));
  const wanted = byId("search").value.trim().toLowerCase();
  const holds = ({ id, question, gold, answers }) =>
    [id, question, ...gold, ...answers.map((answer) => answer.text)].some((text) => text.toLowerCase().includes(wanted));
  matches = [...questions.keys()].filter((number) => passes(questions[number].answers) && holds(questions[number]));
  turnTo(0);
}

byId("filter").onchange = byId("search").oninput = filter;
byId("previous").onclick = () => turnTo(first - PAGE);
byId("next").onclick = () => turnTo(first + PAGE);
filter();
