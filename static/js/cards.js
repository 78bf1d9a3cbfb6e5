// A candidate's card, fetched and decoded off screen so that showing it takes one frame.

import { urlOf } from "./config.js";
import { lookQuery } from "./look.js";
import { request } from "./server.js";

const KEPT = 40;
const cards = new Map();

export function loadCard(row) {
  const url = `${urlOf("card", row)}?${lookQuery()}`;
  const card = cards.get(url) ?? build(url);
  cards.delete(url);
  cards.set(url, card);
  card.catch(() => cards.delete(url));
  if (cards.size > KEPT) cards.delete(cards.keys().next().value);
  return card;
}

async function build(url) {
  const holder = document.createElement("div");
  holder.innerHTML = await (await request(url)).text();
  await Promise.all([...holder.querySelectorAll("img")].map(loaded));
  return holder.firstElementChild;
}

export function loaded(image) {
  return image.decode().catch(() => {
    throw new Error("A stamp could not be loaded.");
  });
}
