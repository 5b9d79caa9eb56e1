// Follows the player's step, and lights the graph.
const { values, cards } = JSON.parse(one("#told").textContent);

document.addEventListener("step", ({ detail: step }) => {
  for (const cell of all("[data-value]")) cell.textContent = values[step][cell.dataset.value] ?? "–";
  const acting = Math.min(step, steps - 1);
  for (const scene of all("[data-from]")) {
    const { from, to } = scene.dataset;
    scene.classList.toggle("current", Number(from) <= acting && acting < Number(to));
  }
});

const written = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

for (const view of all(".view")) {
  const [buttons, nodes, links] = [".action", ".node", ".link"].map((kind) => all(kind, view));
  const [scroller, card] = [".scroll", ".choice"].map((part) => view.querySelector(part));
  const perFrame = buttons.length / all(".band", view).length;
  let last = Number(view.dataset.opening);

  /** Light one action's causes and effects, or nothing if the index is -1. */
  const choose = (index) => {
    for (const element of all(".lit", view)) element.classList.remove("lit", "reached");
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === index));
    view.classList.toggle("chosen", index >= 0);
    if (index < 0) return card.replaceChildren();
    last = index;
    const button = buttons[index];
    for (const other of buttons) other.tabIndex = other === button ? 0 : -1;
    const [causes, effects, edges] = JSON.parse(button.dataset.lights);
    for (const i of causes) nodes[i].classList.add("lit");
    for (const i of effects) nodes[i].classList.add("lit", "reached");
    for (const i of edges) links[i].classList.add("lit");
    view.style.setProperty("--lit", button.style.getPropertyValue("--colour"));
    const { title, lines } = cards[button.dataset.card];
    card.replaceChildren(written("h3", title), ...lines.map((line) => written("p", line)));
    card.scrollTop = 0;
  };

  const centre = () => (scroller.scrollLeft = buttons[last].offsetLeft - scroller.clientWidth / 2);

  /** Bring the chosen action clear of its card, which keeps to the foot of the screen. */
  const reveal = () => {
    view.classList.add("used");
    // The margins reach to its causes, which lie half a frame to the left, as far as they fit.
    const left = Math.min(view.dataset.column / 2, scroller.clientWidth - buttons[last].offsetWidth - 8);
    const room = innerHeight - card.offsetHeight - 56;
    const { top, bottom } = buttons[last].getBoundingClientRect();
    const causes = all(".node.lit:not(.reached)", view).map((node) => node.getBoundingClientRect());
    const reach = (gaps) => 16 + Math.min(Math.max(0, ...gaps), room);
    const above = reach(causes.map((box) => top - box.top));
    const below = reach(causes.map((box) => box.bottom - bottom)) + card.offsetHeight;
    buttons[last].style.scrollMargin = `${above}px 8px ${below}px ${left}px`;
    buttons[last].scrollIntoView({ block: "nearest", inline: "nearest" });
    buttons[last].focus({ preventScroll: true });
  };

  const onKey = (event) => {
    if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") return choose(-1);
    const upright = view.contains(event.target) ? { ArrowUp: -1, ArrowDown: 1 } : {};
    const move = { ArrowLeft: -perFrame, ArrowRight: perFrame, ...upright }[event.key];
    if (move === undefined) return;
    event.preventDefault();
    choose(buttons[last + move] ? last + move : last);
    reveal();
  };

  buttons.forEach((button, index) =>
    button.addEventListener("click", () => {
      choose(index);
      reveal();
    }),
  );
  view.addEventListener("keydown", onKey);
  document.addEventListener("keydown", (e) => view.checkVisibility() && inSight(view) && onKey(e));
  view.closest("details")?.addEventListener("toggle", centre);
  choose(last);
  centre();
}
