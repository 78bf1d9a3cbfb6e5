// Stretch, contrast, band and colour map. The server applies them to the real pixels.

import { config, urlOf } from "./config.js";
import { shortcut } from "./keys.js";

const form = document.getElementById("look");
const MEMORY = `look:${config.dataset}`;

export const lookQuery = () => (form ? new URLSearchParams(new FormData(form)).toString() : "");

export const stampUrl = (row) => `${urlOf("stamp", row)}?${lookQuery()}`;

export function onLookChange(listener) {
  form?.addEventListener("input", listener);
}

function restyleThumbnails() {
  for (const image of document.querySelectorAll("img[data-stamp]")) {
    image.src = stampUrl(image.dataset.stamp);
  }
}

if (form) {
  for (const [name, value] of new URLSearchParams(localStorage.getItem(MEMORY) ?? "")) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  const announce = () => form.dispatchEvent(new Event("input"));
  onLookChange(() => localStorage.setItem(MEMORY, lookQuery()));
  onLookChange(restyleThumbnails);
  document.addEventListener("htmx:afterSwap", restyleThumbnails);
  form.addEventListener("reset", () => setTimeout(announce));
  // A menu that kept the focus would take the next label key as a search.
  form.addEventListener("change", ({ target }) => target.matches(":hover") && target.blur());
  document.addEventListener("keydown", (event) => {
    const change = { "[": -1, "]": 1 }[shortcut(event)];
    if (!change) return;
    form.elements.contrast.stepUp(change);
    announce();
  });
}
