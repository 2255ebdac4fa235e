"use strict";

// Every form that saves is sent from here. Its page stays until the viewer has saved it, so nothing typed is lost.

const DOUBLE_CLICK_MS = 500;
const STOPPED = "Not saved: the viewer has stopped. Start it with “evalstore view”, open the address that it prints, and save again.";
const RESTARTED = "Not saved: the viewer has restarted. Open the address that it printed in another tab, and then save here again.";

let lastGesture = -Infinity;
for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (lastGesture = performance.now()), true);

// The second half of a double click, or a key that is still down, must reach this page and not the next.
async function stillness() {
  for (let left; (left = lastGesture + DOUBLE_CLICK_MS - performance.now()) > 0; ) {
    await new Promise((resolve) => setTimeout(resolve, left));
  }
}

function tell(form, problem) {
  const line = form.querySelector(".unsaved");
  line.textContent = problem;
  line.hidden = !problem;
}

// Gives the address to go on to, or the problem.
async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  // A name that was typed on the page counts, even if it has not been applied.
  const name = document.querySelector("[name=author]:not([type=hidden])");
  if (name) body.set("author", name.value);
  try {
    // The page's own token is of no use after a restart.
    const token = await fetch("/token");
    if (!token.ok) return { problem: RESTARTED };
    body.set("token", await token.text());
    const response = await fetch(form.action, { method: "POST", body, headers: { Accept: "application/json" } });
    const isJson = response.headers.get("Content-Type").startsWith("application/json");
    return isJson ? await response.json() : { problem: `Not saved: ${await response.text()}` };
  } catch {
    return { problem: STOPPED };
  }
}

// What is typed into a field with data-draft is kept under that key until it is saved.
const draftKey = (field) => `draft ${field.dataset.draft}`;

addEventListener("input", ({ target }) => {
  if (target.dataset.draft) localStorage[draftKey(target)] = target.value;
});

addEventListener("DOMContentLoaded", () => {
  for (const field of document.querySelectorAll("[data-draft]")) field.value = localStorage[draftKey(field)] ?? field.value;
});

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  event.submitter?.classList.add("pressed");
  const { next, problem } = await send(form, event.submitter);
  tell(form, problem ?? "");
  if (problem) {
    form.ariaBusy = null;
    return event.submitter?.classList.remove("pressed");
  }
  for (const field of form.querySelectorAll("[data-draft]")) localStorage.removeItem(draftKey(field));
  await stillness();
  const [place, here] = [next, location].map((each) => new URL(each, location).href.split("#")[0]);
  place === here ? location.reload() : location.assign(next);
});

// A page that Back brings out of memory would not show what was saved from it.
addEventListener("pageshow", (event) => {
  if (event.persisted && document.querySelector("form[method=post]")) location.reload();
});
