// Forms that change something: typed text outlasts any redrawing, reload or other form of the
// tab, and a double click counts once.

const SENDING_MS = 40_000;
const KEY = "drafts";

// By the field's id: its `value`, the `base` that the server had put there, and whether it was `sent`.
const drafts = new Map(attempt(() => JSON.parse(sessionStorage.getItem(KEY))));

// Storage may be full or switched off. Drafts then last until the page is left.
function attempt(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

const store = () => attempt(() => sessionStorage.setItem(KEY, JSON.stringify([...drafts])));
const isBox = (field) => field.type === "checkbox";
const valueOf = (field) => (isBox(field) ? field.checked : field.value);
const baseOf = (field) => (isBox(field) ? field.defaultChecked : field.defaultValue);
const fieldsOf = (node) => [...node.querySelectorAll("[data-draft]")];

export const hasDraft = (node) => fieldsOf(node).some((field) => valueOf(field) !== baseOf(field));

// No line of a command may be out of sight.
function fit(field) {
  if (field.matches("textarea.lines")) field.rows = field.value.split("\n").length;
}

export function restoreDrafts() {
  for (const field of fieldsOf(document)) {
    const draft = drafts.get(field.id);
    const base = baseOf(field);
    if (draft && valueOf(field) === base && (!base || base === draft.base)) {
      field[isBox(field) ? "checked" : "value"] = draft.value;
      if (draft.value) field.closest("details")?.setAttribute("open", "");
    }
    fit(field);
  }
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-draft]")) return;
  fit(target);
  drafts.set(target.id, { value: valueOf(target), base: baseOf(target) });
  store();
});

document.addEventListener("keydown", (event) => {
  const { target, key, ctrlKey, metaKey } = event;
  if (key !== "Enter" || event.isComposing || !target.form) return;
  // In a field of several lines, Enter alone starts the next one.
  const lines = target.matches("textarea");
  if (lines ? !(ctrlKey || metaKey) : !target.dataset.submits) return;
  event.preventDefault();
  const { submits } = target.dataset;
  if (!event.repeat) target.form.querySelector(submits ? `button[value="${submits}"]` : "button").click();
});

// The second click may fall on the next page, where another request's button has moved up.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || event.target.closest("button")?.form?.method !== "post") return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

let sent = -Infinity;

// A live update would show the form's own effect as somebody else's.
export const isSending = () => Date.now() - sent < SENDING_MS;

document.addEventListener("submit", ({ target, submitter }) => {
  if (target.method !== "post") return;
  sent = Date.now();
  submitter?.setAttribute("aria-busy", "true");
  if (target.getAttribute("action") === "/signout") drafts.clear();
  for (const { id } of fieldsOf(target)) if (drafts.has(id)) drafts.get(id).sent = true;
  store();
});

window.addEventListener("pageshow", () => (sent = -Infinity));

// The form has gone, as that of a request which somebody else has answered.
function quote(typed) {
  if (typeof typed !== "string" || !typed.trim()) return;
  const text = Object.assign(document.createElement("code"), { textContent: typed });
  document.querySelector("#refused")?.append(document.createElement("br"), "You had typed: ", text);
}

// What was sent is kept if it was refused, or met a sign-in or no server at all.
const [arrival] = performance.getEntriesByType("navigation");
const refused = arrival?.responseStatus >= 400 || location.pathname === "/login";
const taken = arrival?.type === "navigate" && document.referrer && !refused;
for (const [id, draft] of drafts) {
  if (draft.sent && taken) drafts.delete(id);
  else if (draft.sent && !document.getElementById(id)) quote(draft.value);
  draft.sent = false;
}
store();
restoreDrafts();
