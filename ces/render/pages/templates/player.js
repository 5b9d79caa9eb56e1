"use strict";
// The player. Each move fires a "step" event on the document, with the step as its detail.
// It moves every .playhead, and seeks on a click on any .curve or [data-step].
const one = (selector) => document.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const { steps, stops, marks, start, slow, pictures } = JSON.parse(one("#playback").textContent);
const scrubber = one("#scrubber");
const STEPS_A_SECOND = Math.min(Math.max(steps / 6, 3), Math.max(50, steps / 30));
const SLOW_STEPS_A_SECOND = Math.min(Math.max((slow[1] - slow[0]) / 4, 3), STEPS_A_SECOND);
const isSlow = (step) => slow[0] <= step && step < slow[1];
// Decoded ahead, so that a picture is painted together with its step's numbers.
const decoded = Object.values(pictures).map((src) => Object.assign(new Image(), { src }));
let shown = null;
let animation = null;
let moved = false;

function show(wanted) {
  const step = stops.reduce((a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a));
  scrubber.value = step;
  if (step === shown) return;
  shown = step;
  one("#step").textContent = `Step ${step} of ${steps}`;
  for (const line of all(".playhead")) line.setAttribute("transform", `translate(${step})`);
  if (decoded.length) {
    const alt = `The environment at step ${step}`;
    Object.assign(one("#screen"), { decoding: "sync", src: pictures[step], alt });
    one("#screen").classList.toggle("slow", isSlow(step));
  }
  document.dispatchEvent(new CustomEvent("step", { detail: step }));
}

function pause() {
  cancelAnimationFrame(animation);
  animation = null;
  one("#play").textContent = "Play";
}

function playOrPause() {
  if (animation !== null) return pause();
  // Until the reader has chosen a step, and again at the end, it plays from the beginning.
  let position = !moved || shown === stops.at(-1) ? 0 : shown;
  let before = performance.now();
  moved = true;
  const advance = () => {
    const now = performance.now();
    const speed = isSlow(position) ? SLOW_STEPS_A_SECOND : STEPS_A_SECOND;
    const next = position + ((now - before) / 1000) * speed;
    // A fast stretch must not leap over the start of the slow one.
    position = position < slow[0] ? Math.min(next, slow[0]) : next;
    before = now;
    show(position);
    if (shown < stops.at(-1)) animation = requestAnimationFrame(advance);
    else pause();
  };
  one("#play").textContent = "Pause";
  advance();
}

function seek(step) {
  pause();
  moved = true;
  show(step);
}

function inSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

one("#play").addEventListener("click", playOrPause);
scrubber.addEventListener("input", () => seek(scrubber.valueAsNumber));
// The keys need no click first, while the player is in sight. Those that scroll are left alone.
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
  const onSlider = event.target === scrubber;
  if (!onSlider && ![one("#screen"), one(".controls")].some((part) => part && inSight(part))) return;
  const way = { ArrowLeft: -1, ArrowRight: 1, ...(onSlider && { ArrowDown: -1, ArrowUp: 1 }) }[event.key];
  const among = event.shiftKey ? marks : stops;
  const page = onSlider && { PageUp: -1, PageDown: 1 }[event.key];
  if (way) seek((way < 0 ? among.findLast((s) => s < shown) : among.find((s) => s > shown)) ?? shown);
  else if (page) scrollBy(0, page * 0.9 * innerHeight); // a slider would keep these for itself
  else if (event.key === " " && !event.target.closest("button, summary, a")) playOrPause();
  else return;
  event.preventDefault();
});
for (const curve of all(".curve")) {
  const follow = (event) => {
    const box = curve.getBoundingClientRect();
    if (event.buttons === 1) seek(((event.clientX - box.left) / box.width) * steps);
  };
  curve.addEventListener("pointerdown", follow);
  curve.addEventListener("pointermove", follow);
}
for (const element of all("[data-step]")) {
  element.addEventListener("click", () => {
    seek(Number(element.dataset.step));
    for (const part of all(".controls, #screen").reverse()) part.scrollIntoView({ block: "nearest" });
    one("#play").focus({ preventScroll: true }); // so that Space plays from there
  });
}
// By then the page's own script listens too.
document.addEventListener("DOMContentLoaded", () => show(start));
