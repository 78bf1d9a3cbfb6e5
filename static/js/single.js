// The single view: one key labels the stamp on screen and shows the next.

import { loadCard } from "./cards.js";
import { attend, element, showTrouble } from "./desk.js";
import { onLookChange } from "./look.js";
import { Queue } from "./queue.js";

const BLIND = "Shown blind: some candidates come without reasons, so that random checks do not stand out.";

const view = document.getElementById("view");
const queue = new Queue({ size: 1, want: 5 });
let painted = null; // The offer whose card is on screen.

async function paint() {
  const [offer] = queue.shown;
  view.ariaBusy = offer !== painted;
  if (!offer) return;
  const card = await loadCard(offer.row).catch((error) => showTrouble(queue.trouble || error.message));
  // Meanwhile a key may have moved on, or changed the look.
  if (!card || offer !== queue.shown[0]) return;

  if (offer !== painted || !card.isConnected) {
    card.querySelector(".why").replaceChildren(...explain(offer));
    if (!offer.because) card.querySelector(".comments").setAttribute("hx-vals", '{"own": 1}');
    view.replaceChildren(card);
    htmx.process(card);
    painted = offer;
    view.ariaBusy = false;
  }
  for (const { row } of queue.next) loadCard(row).catch(() => {});
}

function explain({ rank, predicted, because, undone }) {
  const figure = (name, value) => element("span", {}, `${name} `, element("b", {}, value));
  const figures = [rank && figure("Rank", rank), predicted && figure("Predicted", predicted)];
  let reason = because ? `Shown because ${because}.` : BLIND;
  if (undone) reason = `Undone: you had said ${undone}.`;
  return [
    element("p", { className: "row" }, ...figures.filter(Boolean)),
    element("p", { className: "muted" }, reason),
  ];
}

function say(response) {
  // A label belongs to the stamp that was on screen, so there is none while the next one loads.
  if (painted && painted === queue.shown[0]) queue.answer(() => response);
}

for (const button of document.querySelectorAll("button[name=answer]")) {
  button.addEventListener("click", () => say({ answer: button.value }));
}
document.getElementById("skip").addEventListener("click", () => say({ kind: "skip" }));
attend(queue);
queue.addEventListener("change", paint);
onLookChange(paint);
