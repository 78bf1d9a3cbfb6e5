// Steps wait here, in the browser's storage, until the server says that they are on its disk.
// They outlive a closed tab or a stopped server, and the server ignores one that arrives twice.

import { config } from "./config.js";
import { post, Refused } from "./server.js";

const PREFIX = `outbox:${config.hunt}:${config.user}:`;
let latest = 0;

/** Storage keys, oldest first. Other tabs' steps are among them. */
const waiting = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).sort();

export const count = () => waiting().length;

export function add(step) {
  latest = Math.max(latest + 1, Date.now());
  localStorage.setItem(`${PREFIX}${latest}:${step.key}`, JSON.stringify(step));
}

/** Send the oldest step. One that the server refuses is dropped, and any other stays. */
export async function sendOldest() {
  const [key] = waiting();
  const stored = localStorage.getItem(key);
  try {
    if (stored) await post(config.urls.step, JSON.parse(stored));
  } catch (error) {
    if (error instanceof Refused) localStorage.removeItem(key);
    throw error;
  }
  localStorage.removeItem(key);
}
