// data-previews="id" on a form: that element follows the form.
const form = document.querySelector("form[data-previews]");
let latest, pause;

async function preview() {
  const body = (latest = new FormData(form));
  body.set("preview", "");
  // If this fails, the form's own button still updates the preview.
  const response = await fetch(location.href, { method: "POST", body }).catch(() => null);
  if (!response?.ok) return;
  const id = form.dataset.previews;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(id);
  if (fresh && body === latest) document.getElementById(id).replaceWith(document.importNode(fresh, true));
}

form?.addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(preview, 300);
});
