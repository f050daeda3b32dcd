// What the page keeps across a reload. Where storage is blocked, the tab's history entry keeps it.

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`groupcap:${key}`)) ?? history.state?.[key];
  } catch {
    return history.state?.[key];
  }
}

// With no value, it forgets.
export function remember(key, value) {
  try {
    if (value === undefined) localStorage.removeItem(`groupcap:${key}`);
    else localStorage.setItem(`groupcap:${key}`, JSON.stringify(value));
    if (!history.state?.[key]) return;
  } catch {}
  history.replaceState({ ...history.state, [key]: value }, "");
}
