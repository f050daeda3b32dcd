// The preview beside the new campaign's form follows the form.
const form = document.getElementById("new-campaign");
let latest;

form.addEventListener("change", async () => {
  const body = (latest = new FormData(form));
  body.set("preview", "");
  // If this fails, the form's own button still updates the preview.
  const response = await fetch(location.href, { method: "POST", body }).catch(() => null);
  if (!response?.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("offer");
  if (fresh && body === latest) document.getElementById("offer").replaceWith(document.importNode(fresh, true));
});
