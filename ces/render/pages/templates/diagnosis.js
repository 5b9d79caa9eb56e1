// Keeps every episode at the player's step. One that has ended stays on its last picture.
const tracks = JSON.parse(one("#tracks").textContent);
const panels = all(".track");
document.addEventListener("step", ({ detail: step }) => {
  panels.forEach((panel, index) => {
    const { steps, span, lines, pictures } = tracks[index];
    const own = Math.min(step, steps);
    panel.querySelector(".now").textContent = lines[own];
    panel.classList.toggle("overruled", span[0] <= own && own < span[1]);
    const picture = panel.querySelector(".picture");
    if (own in pictures) Object.assign(picture, { decoding: "sync", src: pictures[own] });
  });
});
// Beside the real episode plays the one whose button was last pressed, slowly in its takeover.
for (const button of all("[data-track]")) {
  button.addEventListener("click", () => {
    const chosen = Number(button.dataset.track);
    panels.forEach((panel, index) => (panel.hidden = index > 0 && index !== chosen));
    slow.splice(0, 2, ...tracks[chosen].span);
  });
}
