// This tab's share of the queue: what is on screen, what is ready, and what can be undone.
// A key press takes effect here at once, and reaches the server behind the scenes.

import { config } from "./config.js";
import * as outbox from "./outbox.js";
import { post, Refused } from "./server.js";

const BUSY_POLL_MS = 250;
const IDLE_POLL_MS = 2000;

export class Queue extends EventTarget {
  /** The page on screen, then those that undo has pushed back. A page is a list of offers. */
  pages = [];
  upcoming = [];
  steps = [];
  status = null;
  trouble = "";

  #size;
  #want;
  #tab;
  #memory = `queue:${location.pathname}:${config.restriction}`;
  #changedRows = new Set();
  #timer;
  #isSyncing = false;
  #isWanted = false;

  constructor({ size, want }) {
    super();
    this.#size = size;
    this.#want = want;

    // Duplicating a tab copies its session storage, so only a reload may take over a tab's name.
    const saved = JSON.parse(sessionStorage.getItem(this.#memory));
    const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
    this.#tab = (isReload && saved?.tab) || crypto.randomUUID();
    addEventListener("pagehide", () => this.#leave());
    addEventListener("online", () => this.#sync());
    document.addEventListener("visibilitychange", () => document.hidden || this.#sync());
    this.pages = saved?.pages ?? [];
    this.#sync();
  }

  /** Nothing is shown until the server has confirmed that it is this tab's to answer. */
  get shown() {
    return (this.status && this.pages[0]) || [];
  }

  get next() {
    return [...this.pages.slice(1).flat(), ...this.upcoming].slice(0, this.#want);
  }

  /** Answer the page on screen. `say` gives each offer its `{ answer }` or `{ kind }`. */
  answer(say) {
    const labels = this.pages.shift().map((offer) => ({ ...offer, ...say(offer) }));
    const step = { key: crypto.randomUUID(), labels };
    this.steps.push(step);
    this.#send(step, labels);
  }

  undo() {
    const step = this.steps.pop();
    if (!step) return;
    const offers = step.labels.map(({ kind, answer, ...offer }) => ({
      ...offer,
      undone: answer || kind,
    }));
    const pages = [];
    while (offers.length) pages.push(offers.splice(0, this.#size));
    this.pages.unshift(...pages);
    this.#send({ key: crypto.randomUUID(), undoes: step.key }, step.labels);
  }

  #send(step, offers) {
    outbox.add(step);
    for (const { row } of offers) this.#changedRows.add(row);
    this.#refresh();
    this.#sync();
  }

  #refresh() {
    if (!this.pages.length && this.upcoming.length) {
      this.pages.push(this.upcoming.splice(0, this.#size));
    }
    this.dispatchEvent(new Event("change"));
  }

  async #sync() {
    this.#isWanted = true;
    if (this.#isSyncing) return;
    this.#isSyncing = true;
    clearTimeout(this.#timer);
    try {
      while (this.#isWanted) await this.#exchange();
      this.trouble = "";
    } catch (error) {
      const unsaved = outbox.count();
      this.trouble = error instanceof Refused ? `Not saved. ${error.message}` : error.message;
      if (unsaved) this.trouble += ` Steps not saved yet: ${unsaved}. This browser keeps them and will try again.`;
    }
    this.#isSyncing = false;
    this.#refresh();
    const isBusy = this.status?.stale && !this.status.failure && !this.trouble;
    this.#timer = setTimeout(() => this.#sync(), isBusy ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  async #exchange() {
    while (outbox.count()) await outbox.sendOldest();
    this.#isWanted = false;
    this.#changedRows.clear();
    const keep = this.pages.flat().map(({ row }) => row);
    const want = this.#want + (keep.length ? 0 : this.#size);
    const wish = { tab: this.#tab, keep, want, with_steps: !this.status, lineup: config.lineup };
    const { kept, offers, status, steps } = await post(config.urls.hand, wish);
    this.steps = steps ?? this.steps;

    // The reply knows nothing of the keys that were pressed while it was on its way.
    const isLost = ({ row }) => keep.includes(row) && !kept.includes(row) && !this.#changedRows.has(row);
    this.pages = this.pages
      .map((page) => (page.some(isLost) ? page.filter((offer) => !isLost(offer)) : page))
      .filter((page) => page.length);
    const taken = new Set([...this.#changedRows, ...this.pages.flat().map(({ row }) => row)]);
    this.upcoming = offers.filter(({ row }) => !taken.has(row));
    this.status = status;
    this.#refresh();
  }

  /** Give back what this tab holds, and remember what was on screen in case it returns. */
  #leave() {
    sessionStorage.setItem(this.#memory, JSON.stringify({ tab: this.#tab, pages: this.pages }));
    post(config.urls.hand, { tab: this.#tab, keep: [], want: 0 }).catch(() => {});
  }
}
