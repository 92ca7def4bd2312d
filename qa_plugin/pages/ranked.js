// The result of a model that picks from a closed set: the answer, and the odds of each.
const summaryOf = (result) => `Answer: ${result.answer}`;

function showRanked(request, result) {
  const rows = result.answers.map(({ answer, score }) =>
    element(
      "div",
      { className: "ranked" },
      element("span", { className: "text" }, answer),
      element("meter", { value: score, ariaHidden: true }),
      element("span", { className: "score" }, score.toFixed(2)),
    ),
  );
  byId("result").replaceChildren(
    element("p", { id: "asked" }, request.question),
    element("h2", { id: "answer" }, result.answer),
    element("h3", {}, "Best answers"),
    element("div", { id: "ranking" }, rows),
    note("A score, from 0 to 1, is how sure the model is of an answer. It can be sure and wrong."),
  );
  byId("result").scrollIntoView({ block: "nearest" });
}
