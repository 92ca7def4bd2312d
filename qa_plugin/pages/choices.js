// What the form asks of a model that picks among choices. All of them are ranked.
function requestOf(question) {
  const choices = byId("choices").value.split("\n").filter((line) => line.trim());
  return { question, passage: byId("passage").value, choices, top_k: Math.max(2, choices.length) };
}

const showResult = showRanked;
