// A form is sent once. Without this script the services make a second sending harmless; with it there is none.
"use strict";

const PATIENCE_MS = 10_000;
let sentAt = -Infinity;

// The second half of a double click can land on the page that the first half opened.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
}, true);

// On the window, so that a script that holds a form back for a further step goes first.
window.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
  if (performance.now() - sentAt < PATIENCE_MS) event.preventDefault();
  else sentAt = performance.now();
});

// Browsers differ in which ticks they give back after Back or a reload, so each item's is kept here by its name.
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick]")) history.replaceState({ ...history.state, [target.name]: target.checked }, "");
});

window.addEventListener("pageshow", () => {
  sentAt = -Infinity;
  for (const box of document.querySelectorAll("[data-tick]")) box.checked = history.state?.[box.name] ?? box.checked;
});
