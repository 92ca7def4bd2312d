function show(result) {
  const marks = result.start === null ? [] : [{ ...result, kind: "predicted" }];
  const textOf = (answer) => answer.answer || "(no answer)";
  byId("result").replaceChildren(
    element("h2", { id: "answer" }, textOf(result)),
    note(`Score ${result.score.toFixed(2)}`, result.source ? `, from ${result.source}` : ""),
    markedPassage(result.explanation.passage, marks),
    ...heatMap(result.explanation),
  );
  const row = (tag, ...texts) => element("tr", {}, texts.map((text) => element(tag, {}, text)));
  const rows = result.answers.map((answer) => row("td", textOf(answer), answer.score.toFixed(3)));
  byId("n-best").replaceChildren(element("table", {}, row("th", "Best answers", "Score"), rows));
  showAnswers(byId("result"));
}

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const passage = byId("passage").value;
  const request = { question: byId("question").value, explain: true };
  if (passage.trim() || byId("passage").required) request.passage = passage;
  byId("ask").disabled = true;
  for (const id of ["error", "result", "n-best"]) byId(id).replaceChildren();
  try {
    const response = await fetch("answer", { method: "POST", body: JSON.stringify(request) });
    const result = await response.json();
    if (response.ok) show(result);
    else byId("error").textContent = result.error;
  } catch (error) {
    byId("error").textContent = `The server gave no answer: ${error.message}`;
  } finally {
    byId("ask").disabled = false;
  }
});
