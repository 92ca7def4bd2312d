// One question of the report: its gold answers, and each model's answer, passages and map.
const { passages, questions, block } = JSON.parse(byId("questions").textContent);

async function explanationOf(model, number) {
  const text = byId(`block-${model}-${Math.floor(number / block)}`).textContent;
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(stream).json())[number % block];
}

function answerLine(tag, answers, model) {
  const name = answers.length > 1 ? "AB"[model] : "Predicted";
  return element(tag, { className: `model${model}` }, `${name}: ${answers[model].text || "(no answer)"}`);
}

async function answerView(number, answer, model) {
  const question = questions[number];
  const spans = [[answer.span, "predicted"], ...question.gold_spans.map((span) => [span, "gold"])];
  const marksIn = (index) => spans.filter(([[at]]) => at === index).map(([[, start, end], kind]) => ({ start, end, kind }));
  return [
    answerLine("h3", question.answers, model),
    note(`${answer.kind}, score ${answer.score.toFixed(2)}`),
    ...question.passages.map((passage, index) => markedPassage(passages[passage], marksIn(index))),
    ...heatMap(await explanationOf(model, number)),
  ];
}

async function exampleView(number) {
  const { id, question, gold, answers } = questions[number];
  const views = await Promise.all(answers.map((answer, model) => answerView(number, answer, model)));
  const legend = ["gold", "predicted"].flatMap((kind) => [" ", element("mark", { className: kind }, kind)]);
  // The second model's part starts far down, so both answers also stand at the top.
  const compared = answers.length > 1 ? answers.map((_, model) => answerLine("span", answers, model)) : [];
  return [
    element("h3", { dir: "auto" }, question),
    element("p", { className: "answers" }, `Gold: ${gold.join(" | ") || "(no answer)"}`, compared),
    note(`Id ${id}. In the passage:`, legend),
    ...views.flat(),
  ];
}
