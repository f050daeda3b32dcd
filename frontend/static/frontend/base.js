// Behaviour that any page can ask for with a data attribute.
import { morph } from "./morph.js";

// data-hover-play: a poster that plays while the pointer or the focus is on it or its link.
for (const [start, stop] of [["pointerover", "pointerout"], ["focusin", "focusout"]]) {
  const clipAt = (event) =>
    event.target.closest?.("video[data-hover-play]") ??
    (event.target.matches?.("a") ? event.target.querySelector("video[data-hover-play]") : null);
  // Leaving before the clip has loaded rejects the promise, which is no fault.
  document.addEventListener(start, (event) => clipAt(event)?.play().catch(() => {}));
  document.addEventListener(stop, (event) => clipAt(event)?.pause());
}

// A page posts one form at a time. The wait has an end, since a browser does not say that it was stopped.
const SENDING_MS = 10_000;
let lastPost;
const isSending = () => lastPost && !lastPost.event.defaultPrevented && Date.now() - lastPost.at < SENDING_MS;
const posts = (form, button) => (button?.formMethod || form.getAttribute("method")) === "post";
addEventListener("pageshow", () => (lastPost = null));

// A form can be filled in by the Back button, or before its scripts have come where blocking="render" is ignored.
const entries = (form) => JSON.stringify([...form.querySelectorAll("input, select, textarea")].map((one) => [one.value, one.checked]));
addEventListener("pageshow", () => {
  for (const form of document.forms) {
    const untouched = form.cloneNode(true);
    HTMLFormElement.prototype.reset.call(untouched);
    if (entries(form) === entries(untouched)) continue;
    for (const type of ["input", "change"]) form.dispatchEvent(new Event(type));
  }
});

// data-confirm="Question?" on a form.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (isSending() || (question && !confirm(question))) event.preventDefault();
  else if (posts(event.target, event.submitter)) lastPost = { event, at: Date.now() };
});

// After a quick answer, the second click of a double click lands on the next page's button.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (event.detail > 1 && button?.type === "submit" && button.form && posts(button.form, button)) event.preventDefault();
});

// data-copy="id" on a button copies that element's text.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  // Browsers offer the clipboard only over HTTPS and on loopback.
  await navigator.clipboard?.writeText(source.value ?? source.textContent.trim());
  button.textContent = navigator.clipboard ? "Copied" : "Press Ctrl+C";
});

// data-live on an element with an id: it follows its fresh self, for as long as that asks.
// The document then gets a "live-update" event.
async function refresh() {
  const live = [...document.querySelectorAll("[data-live]")];
  // While a form is on its way, this request could take the message that is meant for the next page.
  if (live.length && !document.hidden && !isSending()) {
    const response = await fetch(location.href).catch(() => null);
    if (response?.redirected && new URL(response.url).pathname === "/sign-in/") return saySignedOut();
    const text = response?.ok && (await response.text().catch(() => null));
    if (text) {
      const page = new DOMParser().parseFromString(text, "text/html");
      for (const element of live) {
        const fresh = page.getElementById(element.id);
        if (fresh) morph(element, document.importNode(fresh, true));
      }
      document.dispatchEvent(new Event("live-update"));
    }
  }
  setTimeout(refresh, 1500);
}
setTimeout(refresh, 1000);

function saySignedOut() {
  const textContent = "You have been signed out, so this page no longer updates. Reload it to sign in.";
  const notice = Object.assign(document.createElement("p"), { className: "notice warning", role: "alert", textContent });
  document.querySelector("main").prepend(notice);
}
