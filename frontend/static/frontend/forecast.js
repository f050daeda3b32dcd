// The forecast follows the options, which are kept in the address.
const form = document.querySelector("form[data-forecast]");
let latest = 0;

form?.addEventListener("change", async () => {
  const options = new URLSearchParams(new FormData(form));
  options.delete("csrfmiddlewaretoken");
  history.replaceState(null, "", `?${options}`);
  const turn = ++latest;
  const response = await fetch(location.href).catch(() => null);
  // A large collection answers 202, with a page that waits for the forecast.
  if (response?.status !== 200) return location.reload();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("forecast");
  if (fresh && turn === latest) document.getElementById("forecast").replaceChildren(...fresh.children);
});
