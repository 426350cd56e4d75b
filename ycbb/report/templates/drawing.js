const layersOf = figure => [...figure.querySelectorAll(".layer")];
const stepOf = figure => layersOf(figure).findIndex(layer => layer.matches(".shown"));

function seek(figure, wanted) {
  const layers = layersOf(figure);
  const step = Math.min(Math.max(wanted, 0), layers.length - 1);
  for (const parts of [layers, [...figure.querySelectorAll(".words")]]) {
    parts.forEach((part, k) => part.classList.toggle("shown", k === step));
  }
  // A server's picture is fetched when its frame, or the one before it, is shown.
  for (const layer of layers.slice(step, step + 2)) {
    const image = layer.querySelector("image:not([href])");
    image?.setAttribute("href", image.dataset.href);
  }
  const slider = figure.querySelector("input");
  if (slider) slider.value = step;
  figure.dispatchEvent(new Event("seek", {bubbles: true}));
}

function nextMistake(figure) {
  const words = [...figure.querySelectorAll(".words")];
  const faulty = words.flatMap((each, k) => each.matches(".faulty") ? [k] : []);
  seek(figure, faulty.find(k => k > stepOf(figure)) ?? faulty[0]);
}

function enlarge(figure) {
  const isLarge = figure.classList.toggle("large");
  figure.querySelector(".enlarge").textContent = isLarge ? "Close" : "Enlarge";
  figure.dispatchEvent(new Event("seek", {bubbles: true}));
}

function pointAt({target}) {
  for (const each of document.querySelectorAll(".pointed")) each.classList.remove("pointed");
  const sentence = target.closest?.("figcaption [data-number]");
  const boxes = `.layer.shown [data-number="${sentence?.dataset.number}"]`;
  for (const each of sentence?.closest(".drawing").querySelectorAll(boxes) ?? []) each.classList.add("pointed");
}

addEventListener("click", ({target}) => {
  const figure = target.closest(".drawing");
  if (!figure) return;
  if (target.matches(".earlier")) seek(figure, stepOf(figure) - 1);
  if (target.matches(".later")) seek(figure, stepOf(figure) + 1);
  if (target.matches(".mistake")) nextMistake(figure);
  if (target.matches(".enlarge") || (target.closest("svg") && !figure.matches(".editable"))) enlarge(figure);
});
addEventListener("input", ({target}) => {
  if (target.matches(".drawing input")) seek(target.closest(".drawing"), Number(target.value));
});
addEventListener("keydown", ({key}) => {
  if (key === "Escape") document.querySelectorAll(".drawing.large").forEach(enlarge);
});
addEventListener("mouseover", pointAt);
addEventListener("focusin", pointAt);
