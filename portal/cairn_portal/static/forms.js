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

// Pages are never cached, and browsers differ in what they give back to a form after Back or a reload. So what was
// typed and ticked is kept in the history's entry, under the state that its form was drawn from.
const TYPING_PAUSE_MS = 300; // browsers limit how often the history may be written
const UNTYPED = ["hidden", "file", "password", "submit"];
let typing;

function isKept(field) {
  if (!field.matches("input[name], textarea[name], select[name]") || UNTYPED.includes(field.type)) return false;
  return field.matches("[data-tick]")
    || (field.form?.matches("[method=post]:not([autocomplete=off])") && !field.matches("[autocomplete=off]"));
}

const isBox = (field) => field.type === "checkbox";
const keptFields = () => [...document.querySelectorAll("main [name]")].filter(isKept);

function keyOf(field) {
  if (field.matches("[data-tick]")) return field.name;
  const drawnFrom = field.form.querySelectorAll("[type=hidden]:is([name$=revision], [name=drawn_from])");
  const state = [...drawnFrom].map((hidden) => hidden.value);
  return JSON.stringify([field.form.getAttribute("action"), state, field.name, isBox(field) && field.value]);
}

function keep(fields, address) {
  const chosen = fields.filter((field) => field.type !== "radio" || field.checked);
  const typed = chosen.map((field) => [keyOf(field), isBox(field) ? field.checked : field.value]);
  history.replaceState({ ...history.state, ...Object.fromEntries(typed) }, "", address);
}

function giveBack(field) {
  const typed = history.state?.[keyOf(field)];
  if (typed === undefined) return;
  if (isBox(field)) field.checked = typed;
  else if (field.type === "radio") field.checked = field.value === typed;
  else field.value = typed;
  if (field.type === "textarea" && typed !== field.defaultValue) field.closest("details")?.setAttribute("open", "");
}

document.addEventListener("change", ({ target }) => isKept(target) && keep([target]));
document.addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  if (isKept(target)) typing = setTimeout(keep, TYPING_PAUSE_MS, [target]);
});

// A browser can come back to a form's answer only by sending the form again. So the answer takes the address of the
// form's own page.
const answer = document.querySelector("[data-answers]");
if (answer) keep(keptFields(), answer.dataset.answers || document.referrer || undefined);

window.addEventListener("pageshow", () => {
  sentAt = -Infinity;
  keptFields().forEach(giveBack);
});
