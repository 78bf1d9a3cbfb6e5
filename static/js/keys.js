// A key presses the control that names it in `data-key`, or steps a menu to its next choice.

const TYPING = "textarea, input:not([type=range], [type=radio], [type=checkbox], [type=file])";

/** The key's name, or null if the press is not meant for a shortcut. */
export function shortcut(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isUndo = key === "z" && !event.shiftKey;
  const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !isUndo;
  if (event.defaultPrevented || event.target.matches(TYPING)) return null;
  if (isChord && !event.getModifierState("AltGraph")) return null;
  if (key.startsWith("Arrow") && event.target.matches("select, input")) return null;
  if (["Enter", " "].includes(key) && event.target.matches("a, button, select, summary")) return null;
  if (key !== "?" && document.querySelector(":popover-open")) return null;
  // The digit row labels on every keyboard layout, without Shift.
  if (!/^Digit\d$/.test(event.code)) return key;
  return event.shiftKey && !/\d/.test(key) ? `shift+${event.code.at(-1)}` : event.code.at(-1);
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.activeElement.closest("input")?.blur();
  const key = shortcut(event);
  const control = key && document.querySelector(`[data-key~="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  // A key held a moment too long must not label stamps that nobody saw.
  if (event.repeat) return;

  if (control instanceof HTMLSelectElement) {
    control.selectedIndex = (control.selectedIndex + 1) % control.length;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  } else if (control.matches(TYPING)) {
    control.focus();
  } else {
    control.click();
    control.animate([{ filter: "brightness(1.9)" }, {}], 220);
  }
});

// A clicked button would otherwise keep the focus, and take Enter and Space for itself.
document.addEventListener("click", (event) => {
  if (event.detail) event.target.closest(".desk button")?.blur();
});

// A request from a fragment that fails must not look like one that worked.
for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, ({ target, detail }) => {
    if (detail.requestConfig.verb === "post") alert(`That was not saved. ${target.dataset.unsent ?? "Try again."}`);
  });
}
