// Trade the invitation for this browser's own address.
import { request } from "./connection.js";
import { recall, remember } from "./memory.js";

const say = (text) => (document.getElementById("trouble").textContent = text);

try {
  const { token, address } = await request(location.pathname, { token: recall("token") ?? "" }, (lost) =>
    say(lost ? "The server cannot be reached. We keep trying." : ""),
  );
  remember("token", token);
  location.replace(address);
} catch (refusal) {
  say(refusal.message);
}
