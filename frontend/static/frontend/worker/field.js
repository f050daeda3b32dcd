// The caption's field, its error and its draft.
import { recall, remember } from "./memory.js";
import { readSignals, startSignals } from "./signals.js";

const field = document.getElementById("caption");
let draftKey;

export function showError(message) {
  document.getElementById("caption-error").textContent = message;
  field.setAttribute("aria-invalid", Boolean(message));
}

// A preview has no key, and keeps no draft.
export function openDraft(key) {
  draftKey = key;
  const draft = key && recall(key);
  field.value = draft?.text ?? "";
  startSignals(draft?.signals);
  showError("");
}

// With its signals, or a draft that comes back after a reload would look as if it was never typed.
export function keepDraft() {
  if (draftKey) remember(draftKey, field.value ? { text: field.value, signals: readSignals() } : undefined);
}

export function discardDraft() {
  if (draftKey) remember(draftKey);
  draftKey = null;
}

export function lockField(locked) {
  field.readOnly = locked;
}

export function focusField() {
  // On a phone the keyboard would cover videos that have not been watched yet.
  if (matchMedia("(pointer: coarse)").matches) {
    field.blur();
    scrollTo(0, 0);
  } else field.focus();
}

// The text, or null after saying what is wrong with it. The server checks the same again.
export function readCaption() {
  const text = field.value.trim();
  const longest = Number(field.dataset.longest);
  if (!/[\p{L}\p{N}]/u.test(text)) showError("Write a sentence first.");
  else if ([...text].length > longest) showError(`Keep it to one sentence, of at most ${longest} characters.`);
  else return text;
  field.focus();
  return null;
}

field.addEventListener("input", () => {
  keepDraft();
  showError("");
});
field.addEventListener("keydown", (event) => {
  // In an input method, Enter picks a word. Safari tells that only by this key code.
  if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  if (!event.repeat) field.form.requestSubmit();
});
