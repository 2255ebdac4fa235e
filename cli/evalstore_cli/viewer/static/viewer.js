"use strict";

const root = document.documentElement;
root.dataset.theme = localStorage.theme ?? "";

// The token is in a cookie by now. Without it, the address can be shared.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

async function load(element, query = "") {
  const hadContent = element.children.length > 0;
  try {
    const response = await fetch(element.dataset.load + query);
    if (!response.ok) return;
    element.innerHTML = await response.text(); // The server has escaped it.
  } catch {
    return; // The viewer has been stopped.
  }
  if (!element.dataset.every) return;
  if (hadContent && !element.children.length) return location.reload(); // A run has finished.
  setTimeout(load, element.dataset.every * 1000, element);
}

// Ticks are part of the address, and of each link that leads to another page of the same list.
function keepTicks() {
  const boxes = [...document.querySelectorAll("[name=ticked]")];
  const ticked = new Set(boxes.filter((box) => box.checked).map((box) => box.value));
  const withTicks = (href) => {
    const url = new URL(href);
    url.searchParams.delete("ticked");
    for (const run of ticked) url.searchParams.append("ticked", run);
    return url;
  };
  for (const box of boxes) box.defaultChecked = box.checked;
  for (const link of document.querySelectorAll("a[data-ticks]")) link.href = withTicks(link.href);
  for (const button of document.querySelectorAll("[data-needs-ticks]")) button.disabled = !ticked.size;
  history.replaceState(null, "", withTicks(location.href));
}

// After Back, a browser may show a page as it was left: with the choices that led away from it.
addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelectorAll("form:not([method=post])").forEach((form) => form.reset());
});

addEventListener("DOMContentLoaded", () => {
  if (document.querySelector("[data-needs-ticks]")) {
    keepTicks();
    addEventListener("change", (event) => event.target.name === "ticked" && keepTicks());
  }
  document.querySelectorAll("[data-load]").forEach((element) => load(element));
  for (const button of document.querySelectorAll("[data-reload]")) {
    button.onclick = () => load(document.getElementById(button.dataset.reload), "?again");
  }
  document.getElementById("theme").onclick = () => {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  };
});

// An element lists the keys that work it in data-key.
addEventListener("keydown", (event) => {
  const typed = "input:not([type=checkbox]), select, textarea";
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches?.(typed)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const element = document.querySelector(`[data-key~="${CSS.escape(event.key)}"]`);
  // A key that is held down must not grade answers that nobody has seen.
  if (!element || (event.repeat && element.form)) return;
  event.preventDefault();
  element.matches(typed) ? element.focus() : element.click();
});
