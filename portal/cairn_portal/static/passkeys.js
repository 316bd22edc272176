// Has the browser make a passkey or a signature, and sends the page's form with the answer.
"use strict";

const answer = document.querySelector("input[data-ceremony]");
const trouble = document.querySelector("#passkey-trouble");
const TROUBLES = {
  NotAllowedError: "No passkey was used, so nothing was done. You can try again.",
  InvalidStateError: "This device has one of your passkeys already. Use another device or security key.",
  SecurityError: "Passkeys cannot work at this address. Open the portal at the one that its links use.",
};
let isAsking = false;

function ceremony() {
  const options = JSON.parse(answer.dataset.options);
  return answer.dataset.ceremony === "create"
    ? navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options) })
    : navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options) });
}

function say(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
}

async function ask() {
  if (!window.isSecureContext) return say(TROUBLES.SecurityError);
  if (!window.PublicKeyCredential?.parseRequestOptionsFromJSON) return say("This browser is too old for Cairn's passkeys.");
  if (isAsking) return;
  isAsking = true;
  say("");
  try {
    answer.value = JSON.stringify(await ceremony());
    answer.form.submit();
  } catch (error) {
    isAsking = false;
    say(TROUBLES[error.name] ?? `The browser could not use a passkey (${error.name}).`);
  }
}

answer.form.addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});
window.addEventListener("pageshow", () => { isAsking &&= !answer.value; });

// Only a press of a button asks at once: Back and a reload do not.
if ("atOnce" in answer.dataset && performance.getEntriesByType("navigation")[0]?.type === "navigate") ask();
