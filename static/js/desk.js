// What the single and grid views share: the tally, recent labels, undo, trouble and empty states.

import { answerNamed, config, urlOf } from "./config.js";
import { stampUrl } from "./look.js";

const RECENT = 12;
const INTRO_LABELS = 30;
const byId = (id) => document.getElementById(id);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function thumbnail(row) {
  const image = element("img", { className: "pixels", src: stampUrl(row), alt: "" });
  image.dataset.stamp = row;
  return image;
}

export function mark(name) {
  return element("span", { className: answerNamed(name)?.is_find ? "mark find" : "mark" }, name);
}

export function showTrouble(text) {
  Object.assign(byId("trouble"), { hidden: !text, textContent: text });
}

export function attend(queue) {
  let lastStep;
  byId("undo").addEventListener("click", () => queue.undo());
  queue.addEventListener("change", () => {
    showTrouble(queue.trouble || queue.status?.failure || "");
    byId("undo").disabled = !queue.steps.length;
    if (lastStep !== queue.steps.at(-1)) showRecent(queue.steps);
    lastStep = queue.steps.at(-1);
    if (!queue.status) return;
    showStanding(queue.status);
    showEmptiness(queue);
  });
}

function showRecent(steps) {
  const latest = steps.slice(-RECENT).flatMap((step) => step.labels).slice(-RECENT).reverse();
  const tiles = latest.map(({ row, id, answer, kind }) =>
    element(
      "a",
      { className: "tile", href: urlOf("candidate", row), title: id ?? "Open", tabIndex: -1 },
      thumbnail(row),
      mark(answer || kind),
    ),
  );
  byId("recent").replaceChildren(...tiles);
}

function showStanding({ seen, finds, ranking, stale }) {
  const tally = `${seen.toLocaleString("en")} seen, ${counted(finds, "find")}`;
  if (!byId("tally").textContent && seen > INTRO_LABELS) byId("intro")?.remove();
  if (byId("tally").textContent !== tally) htmx.trigger(byId("sparkline"), "outdated");
  byId("tally").textContent = tally;
  byId("ranking").textContent = ranking
    ? `Ranking ${ranking}, ${stale ? "learning" : "up to date"}`
    : "First ranking on its way";
}

function showEmptiness({ shown, status, trouble }) {
  byId("nothing").hidden = shown.length > 0;
  byId("view").hidden = !shown.length;
  if (shown.length) return;

  let text = ["Nothing left to vet", "Every candidate has been labelled, skipped or cut."];
  if (config.lineup === "second-look") text[1] = "Every doubtful reject has had a second look.";
  if (config.lineup === "disputes") text[1] = "No disagreement is waiting to be settled.";
  if (trouble) text = ["Waiting for the server", "Vetting goes on as soon as it is back."];
  else if (status.stale) text = ["Ranking…", "The next candidates will appear here in a moment."];
  else if (status.held_elsewhere) text[1] = `Other tabs are holding the last ${counted(status.held_elsewhere, "candidate")}.`;
  byId("nothing").querySelector("h1").textContent = text[0];
  byId("nothing").querySelector("p").textContent = text[1];
  byId("return-skipped").hidden = !status.skipped;
  byId("return-skipped").textContent = `Return ${status.skipped} skipped to the queue`;
}
