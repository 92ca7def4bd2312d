// A result: the best answer, the list to pick from, and the picked answer in its passage.
const SPOKEN_CHARACTERS = 120;
const SHORT_ANSWER_CHARACTERS = 80; // a longer one is set as text, and not as a headline
const SCORE_MEANING = "A score, from 0 to 1, is how sure the model is of an answer. It can be sure and wrong, so check the passage.";

const placeOf = (answer) => [answer.source, answer.heading].filter(Boolean).join(" · ");
const isSame = (a, b) => a.answer === b.answer && a.source === b.source;
const distinct = (answers) => answers.filter((a, i) => answers.findIndex((b) => isSame(a, b)) === i);

// One line for screen readers.
function summaryOf(result) {
  const letters = Array.from(result.answer);
  const start = letters.slice(0, SPOKEN_CHARACTERS).join("") + (letters.length > SPOKEN_CHARACTERS ? "…" : "");
  const found = `Answer: ${start}${result.source ? `, from ${result.source}` : ""}`;
  return [result.answer ? found : "Not found", result.warning].filter(Boolean).join(". ");
}

function showResult(request, result) {
  const guesses = result.answers.filter((answer) => answer.answer);
  const answers = result.answer ? guesses : distinct(guesses.map(asSentence));
  const isLong = result.answer.length > SHORT_ANSWER_CHARACTERS || result.answer.includes("\n");
  const silence = request.passage ? "The passage does not seem to say." : "Your documents do not seem to say.";
  byId("result").replaceChildren(
    ...(result.warning ? [element("p", { id: "warning" }, result.warning)] : []),
    element("p", { id: "asked" }, request.question),
    element("h2", { id: "answer", className: isLong ? "long" : "" }, result.answer || "Not found"),
    note(result.answer ? placeOf(result) : silence),
    ...(answers.length ? choiceList(request, result, answers) : []),
  );
  if (result.answer) pick(byId("n-best").firstElementChild, answers[0], request, result);
  byId("result").scrollIntoView({ block: "nearest" });
}

// Where the documents do not say, the model's guess means little, but its sentence may help.
function asSentence(answer) {
  if (!answer.sentence) return answer;
  const before = Array.from(answer.passage).slice(0, answer.start).join("");
  const opening = answer.passage.lastIndexOf(answer.sentence, before.length);
  if (opening < 0) return answer;
  const start = Array.from(before.slice(0, opening)).length;
  return { ...answer, answer: answer.sentence, start, end: start + Array.from(answer.sentence).length };
}

// Radio buttons, which bring the arrow keys and their names for screen readers with them.
function choiceList(request, result, answers) {
  const choices = answers.map((answer) => {
    const radio = element("input", { type: "radio", name: "choice" });
    const choice = element(
      "label",
      { className: "choice" },
      radio,
      element("span", { className: "text" }, answer.answer),
      element("span", { className: "score" }, answer.score.toFixed(2)),
      element("span", { className: "note" }, answer.source ?? ""),
    );
    radio.onchange = () => {
      pick(choice, answer, request, result);
      for (const part of [byId("picked"), choice]) part.scrollIntoView({ block: "nearest" });
    };
    return choice;
  });
  const closest = request.passage ? "Closest guesses" : "Closest passages";
  const title = result.answer ? "Best answers" : closest;
  const list = element("div", { id: "n-best", role: "radiogroup", ariaLabel: title }, choices);
  list.style.setProperty("--choices", choices.length);
  return [element("h3", {}, title, element("span", { className: "note" }, " Pick one to see its place.")), list, note(SCORE_MEANING)];
}

// The passage follows its choice, so that on a phone it opens under the finger.
function pick(choice, answer, request, result) {
  const passage = answer.passage ?? request.passage ?? "";
  const marks = answer.start === null ? [] : [{ start: answer.start, end: answer.end, kind: "predicted" }];
  choice.control.checked = true;
  byId("picked")?.remove();
  choice.after(element("div", { id: "picked" }, note(placeOf(answer)), markedPassage(passage, marks)));
  byId("map").replaceChildren(...mapOf(answer, result));
  showAnswers(document);
}

// Only a pasted passage has a map, and it covers only the tokens around the best answer.
function mapOf(answer, { explanation, tokens, start, start_probs: starts }) {
  if (!explanation || !starts) return [];
  const likeliest = () => starts.reduce((best, chance, i) => (chance > starts[best] ? i : best), 0);
  const focus = start === null ? likeliest() : tokens.findIndex(([, end]) => end > start);
  const offsets = tokens.slice(focus - explanation.focus).slice(0, explanation.tokens.length);
  const marked = offsets.map(([first, end]) => first < answer.end && answer.start < end);
  const map = marked.includes(true) ? heatMap(explanation, (i) => marked[i]) : [];
  return map.length ? [element("h3", {}, "How the model read it"), ...map] : [];
}
