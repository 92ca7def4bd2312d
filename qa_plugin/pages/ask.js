// The form: it sends one question at a time, and says what became of it.
// The page's own script brings `requestOf`, `summaryOf` and `showResult`.
const MAX_BYTES = Number(byId("form").dataset.maxBytes);
const TROUBLES = {
  unreachable: "The server cannot be reached. Check that it is still running, then ask again.",
  413: "This passage is too long for the server. Paste a shorter part of it.",
  429: "The server is busy with other questions. Ask again in a moment.",
  503: "The server is shutting down. Ask again once it is back.",
  other: "Something went wrong on the server. Its log may say what.",
};
let pending = null; // the AbortController of the question under way

// Gives the result, or `{ trouble }` in words for someone who has never heard of HTTP.
async function send(request, signal) {
  const body = new Blob([JSON.stringify(request)]);
  // A refusal in the middle of an upload can look like a lost connection.
  if (body.size > MAX_BYTES) return { trouble: TROUBLES[413] };
  const response = await fetch("answer", { method: "POST", body, signal }).catch(() => null);
  if (!response) return { trouble: TROUBLES.unreachable };
  const reply = await response.json().catch(() => ({})); // a proxy's refusal is not JSON
  if (reply.answers) return reply;
  if (response.status === 422 && reply.error) return { trouble: `This cannot be answered: ${reply.error}.` };
  return { trouble: TROUBLES[response.status] ?? TROUBLES.other };
}

// Screen readers speak each status. One that repeats the page is `unseen`.
function setStatus(text, { unseen = false } = {}) {
  byId("status").textContent = text;
  byId("status").classList.toggle("unseen", unseen);
}

// Drops the question under way, if any. The server then drops it too.
function waitFor(controller) {
  pending?.abort();
  pending = controller;
  if (!pending && document.activeElement === byId("cancel")) byId("question").focus();
  byId("waiting").hidden = byId("cancel").hidden = !pending;
}

async function ask() {
  const request = requestOf(byId("question").value);
  const own = new AbortController();
  waitFor(own);
  setStatus("Looking for the answer…");
  for (const id of ["error", "result", "map"]) byId(id).replaceChildren();
  const reply = await send(request, own.signal);
  if (pending !== own) return;
  waitFor(null);
  if (reply.trouble) {
    setStatus("");
    byId("error").textContent = reply.trouble;
    byId("error").scrollIntoView({ block: "nearest" });
  } else {
    setStatus(summaryOf(reply), { unseen: true });
    showResult(request, reply);
  }
}

function cancel() {
  if (!pending) return;
  waitFor(null);
  setStatus("Cancelled.");
}

// Over a reload, in this tab only. Storage may be forbidden or full, and asking must still work.
function keep(field) {
  try {
    field.value ||= sessionStorage.getItem(field.id) ?? "";
  } catch {
    return;
  }
  field.addEventListener("input", () => {
    try {
      sessionStorage.setItem(field.id, field.value);
    } catch {
      sessionStorage.removeItem(field.id);
    }
  });
}

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  // A phone's keyboard would cover the result for as long as a field has the focus.
  if (matchMedia("(pointer: coarse)").matches) byId("ask").focus();
  ask();
});
byId("cancel").addEventListener("click", cancel);
document.addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && cancel());
byId("form").querySelectorAll("textarea, #question").forEach(keep);
