// The map page: colours, moving about, the stamp under the pointer, and the lasso.

import { shortcut } from "./keys.js";
import { Scatter } from "./scatter.js";
import { request } from "./server.js";

const NO_VALUE = [52, 58, 70];
const CLASSES = [[92, 111, 148], [134, 92, 104], [210, 155, 255], [108, 196, 255], [95, 208, 160], [245, 184, 75], [255, 138, 122], [231, 233, 238]];
const RAMP = [[44, 52, 96], [52, 104, 150], [70, 168, 160], [190, 205, 105], [255, 226, 120]];
const LASSO_CORNERS = 60;

const byId = (id) => document.getElementById(id);
const [canvas, peek, colour] = ["map", "peek", "colour"].map(byId);
const urlOf = (name, row) => canvas.dataset[name].replace(/0$/, row);
const showTrouble = (text) => Object.assign(byId("trouble"), { hidden: false, textContent: text });

let scatter, shades, palette, settling, frame;
let drag = null;

function ramp(share) {
  const place = Math.min(share, 0.9999) * (RAMP.length - 1);
  const [low, high] = RAMP.slice(Math.floor(place));
  return low.map((value, channel) => Math.round(value + (high[channel] - value) * (place % 1)));
}

async function recolour() {
  const response = await request(`${canvas.dataset.shades}?${new URLSearchParams({ colour: colour.value })}`);
  const { classes, ticks } = JSON.parse(response.headers.get("Legend"));
  const colours = classes.length ? CLASSES : Array.from({ length: 255 }, (_, i) => ramp(i / 254));
  shades = new Uint8Array(await response.arrayBuffer());
  palette = new Uint32Array(new Uint8Array([NO_VALUE, ...colours].flatMap((rgb) => [...rgb, 255])).buffer);

  const keys = classes.length ? classes.map((text, i) => [text, CLASSES[i]]) : ticks.map((text, i) => [text, ramp(i / 2)]);
  byId("legend").replaceChildren(
    ...keys.reverse().map(([text, rgb]) => {
      const key = Object.assign(document.createElement("span"), { textContent: text });
      key.style.setProperty("--swatch", `rgb(${rgb})`);
      return key;
    }),
  );
  scatter.draw(shades, palette, false);
}

function redraw() {
  peek.hidden = true;
  cancelAnimationFrame(frame);
  clearTimeout(settling);
  frame = requestAnimationFrame(() => scatter.draw(shades, palette, true));
  settling = setTimeout(() => scatter.draw(shades, palette, false), 150);
}

function showPeek({ offsetX: x, offsetY: y }) {
  const row = scatter.rowAt(x, y);
  peek.hidden = row < 0;
  canvas.style.cursor = row < 0 ? "" : "pointer";
  if (row < 0) return;
  peek.src = urlOf("stamp", row);
  peek.style.left = `${x < canvas.width - 190 ? x + 14 : x - 174}px`;
  peek.style.top = `${y < canvas.height - 190 ? y + 14 : y - 174}px`;
}

function extendDrag({ offsetX: x, offsetY: y }) {
  const [lastX, lastY] = drag.path.at(-1);
  drag.path.push([x, y]);
  if (!drag.isLasso) {
    scatter.move(x - lastX, y - lastY);
    return redraw();
  }
  const context = Object.assign(canvas.getContext("2d"), { strokeStyle: "#f5b84b", lineWidth: 2 });
  context.stroke(new Path2D(`M${lastX} ${lastY}L${x} ${y}`));
}

function endDrag() {
  const { path, isLasso } = drag;
  const [x, y] = path[0];
  drag = null;
  if (path.every(([px, py]) => Math.hypot(px - x, py - y) < 4)) {
    const row = scatter.rowAt(x, y);
    if (row >= 0) location.assign(urlOf("candidate", row));
  } else if (isLasso) {
    openInside(path.filter((_, i) => i % Math.ceil(path.length / LASSO_CORNERS) === 0));
  }
}

function openInside(corners) {
  const lasso = corners.flatMap((corner) => scatter.toMap(...corner)).map((value) => Number(value.toPrecision(6)));
  location.assign(`${canvas.dataset.table}?view=grid&map=${canvas.dataset.map}&lasso=${lasso}`);
}

function listen() {
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    peek.hidden = true;
    drag = { path: [[event.offsetX, event.offsetY]], isLasso: event.shiftKey || byId("lasso").checked };
  });
  canvas.addEventListener("pointermove", (event) => (drag ? extendDrag : showPeek)(event));
  canvas.addEventListener("pointerup", () => drag && endDrag());
  canvas.addEventListener("pointerleave", () => (peek.hidden = true));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    scatter.zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
    redraw();
  });
  for (const button of document.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => {
      scatter.zoom(Number(button.dataset.zoom));
      redraw();
    });
  }
  document.addEventListener("keydown", (event) => {
    const by = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] }[shortcut(event)];
    if (!by) return;
    scatter.move(...by);
    redraw();
  });
  byId("open").addEventListener("click", () => {
    const { width, height } = canvas;
    openInside([[0, 0], [width, 0], [width, height], [0, height]]);
  });
  colour.addEventListener("input", () => recolour().catch((error) => showTrouble(error.message)));
  new ResizeObserver(redraw).observe(canvas);
}

try {
  const response = await request(`${canvas.dataset.points}?map=${canvas.dataset.map}`);
  scatter = new Scatter(canvas, new Float32Array(await response.arrayBuffer()));
  if (!scatter.fit()) throw new Error("These candidates have no sky positions.");
  await recolour();
  listen();
  canvas.parentElement.ariaBusy = false;
} catch (error) {
  showTrouble(error.message);
}
