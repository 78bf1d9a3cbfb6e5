// A candidate's own page: keep its pictures in step with the look.

import { loadCard } from "./cards.js";
import { lookQuery, onLookChange } from "./look.js";

const card = document.querySelector(".card");

async function restyle() {
  const look = lookQuery();
  const styled = await loadCard(card.dataset.row);
  if (look !== lookQuery()) return;
  card.querySelector(".stage").replaceWith(styled.querySelector(".stage").cloneNode(true));
}

onLookChange(restyle);
if (lookQuery()) restyle();
