// Where turns come from and answers go: the campaign, or a preview that keeps nothing.
import { Refusal, request } from "./connection.js";
import { recall, remember } from "./memory.js";

export function campaignServer(addresses, onTrouble) {
  const outbox = `unsent:${addresses.answer}`;
  // The version of the instructions on this page.
  const version = Number(addresses.version);

  async function send(answer) {
    // One left over from an earlier page keeps the version that it was written under.
    answer = { version, ...answer };
    remember(outbox, answer);
    try {
      return await request(addresses.answer, answer, onTrouble);
    } finally {
      remember(outbox);
    }
  }

  // An answer that was on its way when the page closed goes first.
  async function turn() {
    const unsent = recall(outbox);
    try {
      const next = unsent && (await send(unsent));
      if (next && next.status !== "unread") return next;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    return request(addresses.turn, { version }, onTrouble);
  }

  return { turn, send, agree: () => request(addresses.consent, { version }, onTrouble) };
}

export function previewServer(addresses, onTrouble) {
  let seen = 0;
  const turn = () => request(`${addresses.turn}?seen=${seen}`, null, onTrouble);
  return { turn, send: () => ((seen += 1), turn()), agree() {} };
}
