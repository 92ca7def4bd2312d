// Which of the report's questions a filter and a search leave.
const isRight = (answer) => answer.kind === "right";
const FILTERS = {
  all: () => true,
  differ: ([a, b]) => a.text !== b.text,
  both: ([a, b]) => isRight(a) && isRight(b),
  "only A": ([a, b]) => isRight(a) && !isRight(b),
  "only B": ([a, b]) => isRight(b) && !isRight(a),
  neither: ([a, b]) => !isRight(a) && !isRight(b),
};

// A test of a question's answers. An option that names a kind also names the model it is about.
function filterOf(option) {
  const { model, kind } = option.dataset;
  if (!kind) return FILTERS[option.value];
  return (answers) => (kind === "error" ? !isRight(answers[model]) : answers[model].kind === kind);
}

const folded = (text) => text.normalize("NFKC").toLowerCase();

// The numbers of the questions that hold every word, in any order. One with just that id is first.
function search(questions, query) {
  const wanted = folded(query).trim();
  if (!wanted) return [...questions.keys()];
  const words = wanted.split(/\s+/);
  const hits = [...questions.keys()].filter((number) => {
    const { id, question, gold, answers } = questions[number];
    const text = folded([id, question, ...gold, ...answers.map((answer) => answer.text)].join(" "));
    return words.every((word) => text.includes(word));
  });
  const closeness = (number) => hasId(questions[number], query) + (folded(questions[number].id) === wanted);
  return hits.sort((a, b) => closeness(b) - closeness(a));
}

const hasId = (question, query) => question.id === query.trim();
