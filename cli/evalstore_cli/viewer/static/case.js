"use strict";

const CHANGES = ".value :is(ins, del, .v-added, .v-removed), .v-parting";

function reveal(element) {
  for (let around = element; (around = around.parentElement.closest("details")); ) around.open = true;
}

// From the top of the page down. Changes that stand side by side are one stop.
function stops() {
  const changes = [...document.querySelectorAll(CHANGES)];
  changes.forEach(reveal);
  const placed = changes.map((element) => ({ element, top: element.getBoundingClientRect().top }));
  placed.sort((one, other) => one.top - other.top);
  return placed.filter(({ top }, at) => !at || top - placed[at - 1].top > 4).map(({ element }) => element);
}

function jump() {
  const all = stops();
  const current = document.querySelector(".current-change");
  const next = all[(all.indexOf(current) + 1) % all.length];
  current?.classList.remove("current-change");
  next?.classList.add("current-change");
  next?.scrollIntoView({ block: "center" });
}

addEventListener("DOMContentLoaded", () => {
  // A note that was typed and not saved must not lie out of sight.
  for (const field of document.querySelectorAll("[data-draft]")) if (field.value !== field.defaultValue) reveal(field);
  const marks = document.getElementById("marks");
  if (!marks) return;
  marks.checked = sessionStorage.marks !== "false";
  marks.onchange = () => (sessionStorage.marks = marks.checked);
  document.getElementById("next-change").onclick = jump;
});

// A page that is opened anew goes to its first change, unless that is in sight. Back and reload keep their place.
addEventListener("load", () => {
  const isNew = performance.getEntriesByType("navigation")[0].type === "navigate" && !location.hash && !scrollY;
  const tops = [...document.querySelectorAll(CHANGES)].map((element) => element.getBoundingClientRect().top);
  const isMarked = document.getElementById("marks")?.checked;
  if (isNew && isMarked && tops.length && tops.every((top) => top > innerHeight - 40)) jump();
});
