// What the form asks of a model that reads passages.
function requestOf(question) {
  const passage = byId("passage").value;
  if (!passage.trim() && !byId("passage").required) return { question };
  return { question, passage, explain: true, per_token: true };
}
