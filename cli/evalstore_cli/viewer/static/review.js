"use strict";

// Grades by the keyboard. A number is saved only once it is whole: by Enter, or when no other grade begins with it.

const PAUSE_IN_TYPING_MS = 500;

function isWhole(field) {
  const [typed, low, high] = [field.value, Number(field.dataset.low), Number(field.dataset.high)];
  if (!/^-?\d+$/.test(typed) || Number(typed) < low || Number(typed) > high) return false;
  const longer = Number(`${typed}0`);
  return typed === "0" || longer < low || longer > high;
}

addEventListener("DOMContentLoaded", () => {
  // The menu must not name one scorer while the buttons grade for another.
  document.querySelector(".setup select[name=scorer]")?.addEventListener("change", ({ target }) => target.form.requestSubmit());

  const form = document.querySelector(".grading");
  if (!form) return;
  const grade = form.querySelector("input[name=grade]");
  const save = () => form.requestSubmit(form.querySelector(".save"));
  let waiting;

  // The second click of a slow double click may come when this page has taken the last one's place.
  form.addEventListener("click", (event) => event.detail > 1 && event.target.closest("button, a") && event.preventDefault());

  function onKey(event) {
    const { key, target } = event;
    clearTimeout(waiting);
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target.matches("input, select, textarea")) {
      if (key !== "Enter" || target.form !== form) return;
      // Left alone, Enter would press the first button, which is a grade.
      event.preventDefault();
      if (event.repeat) return;
      return target === grade || !form.elements.grade ? save() : target.blur();
    }
    // Nothing is skipped or graded unseen: not by a key that is held, and not while a grade is being saved.
    if (event.repeat || form.ariaBusy) {
      if (key.trim().length === 1 || key === "Enter") event.preventDefault();
      return event.stopPropagation();
    }
    if (!grade) return;
    if (/^[-\d.,]$/.test(key)) grade.value += key;
    else if (key === "Backspace" || key === "Escape") grade.value = "";
    else if (key === "Enter" && grade.value) save();
    else return;
    event.preventDefault();
    if (key !== "Enter" && isWhole(grade)) waiting = setTimeout(save, PAUSE_IN_TYPING_MS);
  }

  addEventListener("keydown", onKey, true);
  form.addEventListener("submit", () => clearTimeout(waiting));
});
