// The result of a question for a database: the answer, its query and rows, and other readings.
const SHOWN_ROWS = 200;

const requestOf = (question) => ({ question });
const summaryOf = (result) => (result.answer ? `Answer: ${result.answer}` : "Not found");
const queryOf = (answer) => element("p", { className: "passage" }, element("code", {}, answer.query));

function rowsOf({ columns, rows }) {
  const row = (tag, values) => element("tr", {}, values.map((value) => element(tag, {}, String(value ?? ""))));
  const table = element("table", {}, row("th", columns), rows.slice(0, SHOWN_ROWS).map((values) => row("td", values)));
  const more = rows.length > SHOWN_ROWS ? `The first ${SHOWN_ROWS} rows are shown.` : "";
  return [element("div", { id: "rows", tabIndex: 0 }, table), note(more)];
}

function showResult(request, result) {
  const others = result.answers.slice(1).map((answer) =>
    element("details", {}, element("summary", {}, `${answer.answer} (${answer.score.toFixed(2)})`), queryOf(answer)),
  );
  const found = () => [
    note(`Score ${result.score.toFixed(2)}. The model can be sure and wrong, so check the query.`),
    queryOf(result),
    ...rowsOf(result),
  ];
  byId("result").replaceChildren(
    element("p", { id: "asked" }, request.question),
    element("h2", { id: "answer", className: result.rows.length > 1 ? "long" : "" }, result.answer || "Not found"),
    ...(result.answer ? found() : [note("The question names nothing in the database, or asks what the model has not learned.")]),
    ...(others.length ? [element("h3", {}, "Other readings"), ...others] : []),
  );
  byId("result").scrollIntoView({ block: "nearest" });
}
