// Behaviour that any page can ask for with a data attribute.

// data-hover-play: a poster that plays while the pointer or the focus is on it or its link.
for (const [start, stop] of [["pointerover", "pointerout"], ["focusin", "focusout"]]) {
  const clipAt = (event) =>
    event.target.closest?.("video[data-hover-play]") ??
    (event.target.matches?.("a") ? event.target.querySelector("video[data-hover-play]") : null);
  // Leaving before the clip has loaded rejects the promise, which is no fault.
  document.addEventListener(start, (event) => clipAt(event)?.play().catch(() => {}));
  document.addEventListener(stop, (event) => clipAt(event)?.pause());
}

// data-confirm="Question?" on a form.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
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

// data-live on an element with an id: it is replaced by its fresh self, for as long as that asks.
async function refresh() {
  const live = [...document.querySelectorAll("[data-live]")];
  if (live.length && !document.hidden) {
    const response = await fetch(location.href).catch(() => null);
    if (response?.ok) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const element of live) {
        const fresh = page.getElementById(element.id);
        const inUse = element.contains(document.activeElement) && document.activeElement.matches(":focus-visible");
        if (fresh && !inUse) element.replaceWith(document.importNode(fresh, true));
      }
    }
  }
  setTimeout(refresh, 1500);
}
setTimeout(refresh, 1000);
