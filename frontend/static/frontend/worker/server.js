// Where turns come from and answers go: the campaign, or a preview that keeps nothing.
import { Refusal, request } from "./connection.js";
import { recall, remember } from "./memory.js";

export function campaignServer(addresses, onTrouble) {
  const outbox = `unsent:${addresses.answer}`;

  async function send(answer) {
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
      if (unsent) return await send(unsent);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    return request(addresses.turn, {}, onTrouble);
  }

  return { turn, send };
}

export function previewServer(addresses, onTrouble) {
  let seen = 0;
  const turn = () => request(`${addresses.turn}?seen=${seen}`, null, onTrouble);
  return { turn, send: () => ((seen += 1), turn()) };
}
