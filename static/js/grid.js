// The grid view: mark the few good ones, then one key rejects the rest of the page.

import { loaded } from "./cards.js";
import { answerNamed, config } from "./config.js";
import { attend, element, mark, showTrouble, thumbnail } from "./desk.js";
import { shortcut } from "./keys.js";
import { Queue } from "./queue.js";

const PAGE = 24;
const GAP_PX = 8;
const best = config.answers.at(-1).name;
const worst = config.answers[0].name;

const view = document.getElementById("view");
const dismiss = document.getElementById("dismiss");
const queue = new Queue({ size: PAGE, want: PAGE });
const grid = element("div", { className: "grid", role: "group", ariaLabel: "Candidates" });
const marks = new Map(); // Answers by row.
let painted = null; // The page on screen.
let loading = null;
let columns = 1;

async function paint() {
  const page = queue.shown;
  if (page.length && page !== painted && page !== loading) {
    view.ariaBusy = true;
    loading = page;
    const tiles = page.map(tile);
    try {
      await Promise.all(tiles.map((made) => loaded(made.firstChild)));
    } catch (error) {
      loading = null;
      return showTrouble(queue.trouble || error.message);
    }
    if (page !== queue.shown) return;
    grid.replaceChildren(...tiles);
    for (const { row, undone } of page) {
      if (undone !== worst && answerNamed(undone)) marks.set(row, undone);
    }
    painted = page;
    showMarks();
    tiles[0].focus();
  }
  if (page === painted) {
    loading = null;
    view.ariaBusy = false;
    for (const { row } of queue.next) thumbnail(row);
  }
}

function tile({ row, id }) {
  const made = element("div", { className: "tile", role: "checkbox", tabIndex: 0 }, thumbnail(row));
  made.title = made.ariaLabel = id ?? "Candidate";
  made.dataset.row = row;
  made.addEventListener("click", () => setMark(row, marks.has(row) ? worst : best));
  return made;
}

function setMark(row, answer) {
  if (answer === worst) marks.delete(row);
  else marks.set(row, answer);
  showMarks();
}

function showMarks() {
  for (const made of grid.children) {
    const answer = marks.get(Number(made.dataset.row));
    made.ariaChecked = Boolean(answer);
    made.querySelector(".mark")?.remove();
    if (answer) made.append(mark(answer));
  }
  const kept = painted.filter(({ row }) => marks.has(row)).length;
  const rest = painted.length - kept;
  dismiss.lastChild.textContent = kept ? `keep ${kept}, reject ${rest}` : `reject all ${rest}`;
}

/** Choose the number of columns that gives the largest stamps. */
function fit() {
  const { clientWidth: width, clientHeight: height } = view;
  const side = (count) => Math.min(width / count, height / Math.ceil(PAGE / count)) - GAP_PX;
  columns = [3, 4, 6, 8].reduce((a, b) => (side(b) > side(a) ? b : a));
  grid.style.gridTemplateColumns = `repeat(${columns}, ${Math.floor(side(columns)) - 1}px)`;
}

document.addEventListener("keydown", (event) => {
  const key = shortcut(event);
  const tiles = [...grid.children];
  const place = tiles.indexOf(document.activeElement);
  const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const answer = config.answers.find((candidate) => candidate.key === key);

  if (move) tiles[place < 0 ? 0 : place + move]?.focus();
  else if (key === " ") tiles[place]?.click();
  else if (answer && place >= 0) setMark(Number(tiles[place].dataset.row), answer.name);
  else return;
  event.preventDefault();
});

dismiss.addEventListener("click", () => {
  if (painted !== queue.shown) return;
  queue.answer(({ row }) => ({ answer: marks.get(row) ?? worst }));
  for (const { row } of painted) marks.delete(row);
});
view.append(grid);
new ResizeObserver(fit).observe(view);
attend(queue);
queue.addEventListener("change", paint);
