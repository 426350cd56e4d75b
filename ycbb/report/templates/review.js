const $ = id => document.getElementById(id);
const {headings, rows, about, queue, scenes} = JSON.parse($("data").textContent);
const column = name => headings.indexOf(name);
const [DECISION, DECIDED_BY] = ["decision", "decided_by"].map(column);

// A choice is kept under its answer's identity, so that it outlasts a new run with more answers.
const uses = new Map();
const keys = rows.map(row => {
  const name = ["answer_id", "worker", "batch", "assignment"].map(n => row[column(n)]).join("|");
  uses.set(name, (uses.get(name) ?? 0) + 1);
  return `${name}|${uses.get(name)}`;
});
const PREFIX = `ycbb-review|${location.pathname}|`, unstored = new Map();
let isSaved = true;

function recall(key) {
  if (unstored.has(key)) return unstored.get(key);
  try { return JSON.parse(localStorage.getItem(PREFIX + key)); } catch { return null; }
}

function remember(key, value) {
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    unstored.set(key, value);
  }
}

const inFile = line => rows[line][DECIDED_BY] === "person" ? rows[line][DECISION] : null;

// What a person has put into the file since a choice was made here is the newer word.
function chosen(line) {
  const kept = recall(keys[line]);
  return kept && kept.over === inFile(line) ? kept.decision : inFile(line);
}

const decisionOn = line => chosen(line) ?? rows[line][DECISION];
const hidden = new Set(), done = [];
let at = Math.max(queue.findIndex(([line]) => keys[line] === recall("at")), 0), step = 0;

function element(name, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.textContent = text;
  return made;
}

function cast() {
  const [line, scene] = queue[at], {answers} = scenes[scene];
  return [...answers.filter(([own]) => own === line), ...answers.filter(([own]) => own !== line)]
    .map(([own, boxes], k) => ({own, boxes, colour: COLOURS[k && 1 + (k - 1) % (COLOURS.length - 1)]}));
}

function draw() {
  const [line, index] = queue[at], scene = scenes[index], [width, height] = scene.size;
  const frame = scene.frames[step], picture = $("picture"), href = scene.images[frame];
  picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
  picture.replaceChildren(...href ? [element("image", {href, width, height, preserveAspectRatio: "none"})] : []);
  const letter = 14 / (picture.getScreenCTM()?.a || 1);
  const labels = new Set(scene.answers.flatMap(([, boxes]) => boxes.labels));
  for (const {own, boxes, colour} of cast().reverse()) {
    for (const [k, drawnIn] of hidden.has(own) ? [] : boxes.frames.entries()) {
      if (drawnIn !== frame) continue;
      const label = boxes.labels[boxes.tracks[k]], isJudged = own === line;
      const [x0, y0, x1, y1] = boxes.corners.slice(4 * k, 4 * k + 4);
      const box = {x: Math.min(x0, x1), y: Math.min(y0, y1), width: Math.abs(x1 - x0), height: Math.abs(y1 - y0)};
      if (isJudged) picture.append(element("rect", {...box, class: "halo"}));
      picture.append(element("rect", {...box, stroke: colour, class: isJudged ? "judged" : "other"}));
      if (labels.size > 1) {
        const y = isJudged ? box.y + letter : box.y + box.height - letter / 3;
        picture.append(element("text", {x: box.x + letter / 3, y, fill: colour, "font-size": letter}, label ?? ""));
      }
    }
  }
  $("time").hidden = scene.frames.length < 2;
  Object.assign($("slider"), {max: scene.frames.length - 1, value: step});
  $("frame").value = `frame ${frame}`;
}

const titleOf = ([line, scene]) => `${about[line][0]}: ${scenes[scene].place}`;
const entryOf = k => `${k + 1}. ${decisionOn(queue[k][0])} · ${titleOf(queue[k])}`;

function show() {
  const [line, scene] = queue[at], {sentence} = scenes[scene];
  $("title").textContent = titleOf(queue[at]);
  $("reason").textContent = (sentence ? `“${sentence}” ` : "")
    + `Suggested: ${rows[line][column("suggested")]} (${about[line][1]}).`;
  for (const name of ["accept", "reject"]) $(name).ariaPressed = chosen(line) === name;
  $("queue").selectedIndex = at;
  $("people").replaceChildren(...cast().map(({own, colour}) => {
    const [item, label, tick, swatch] = ["li", "label", "input", "i"].map(n => document.createElement(n));
    Object.assign(tick, {type: "checkbox", checked: !hidden.has(own)});
    tick.onchange = () => { hidden.delete(own) || hidden.add(own); draw(); };
    swatch.style.color = colour;
    label.append(tick, swatch, `${about[own][0]} (${own === line ? "this answer" : decisionOn(own)})`);
    item.append(label);
    return item;
  }));
  const left = queue.filter(([own]) => decisionOn(own) === "review").length;
  const decided = queue.filter(([own]) => chosen(own)).length;
  $("progress").textContent = `${decided} decided, ${left} left to review.`
    + (unstored.size ? " This browser keeps nothing, so save before you leave." : "");
  draw();
}

function go(to) {
  at = Math.min(Math.max(to, 0), queue.length - 1);
  step = 0;
  hidden.clear();
  remember("at", keys[queue[at][0]]);
  show();
}

function set(place, value) {
  remember(keys[queue[place][0]], value);
  $("queue").options[place].textContent = entryOf(place);
  isSaved = false;
}

function decide(decision) {
  const [line] = queue[at];
  done.push([at, recall(keys[line])]);
  set(at, {decision, over: inFile(line)});
  go(at + 1);
}

function undo() {
  const [place, before] = done.pop() ?? [at, null];
  set(place, before);
  go(place);
}

function seek(to) {
  step = Math.min(Math.max(to, 0), scenes[queue[at][1]].frames.length - 1);
  draw();
}

function save() {
  const decided = rows.map((row, line) =>
    chosen(line) ? Object.assign([...row], {[DECISION]: chosen(line), [DECIDED_BY]: "person"}) : row);
  const quoted = cell => /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  const text = [headings, ...decided].map(row => row.map(quoted).join(",") + "\r\n").join("");
  const href = URL.createObjectURL(new Blob([text], {type: "text/csv"}));
  Object.assign(document.createElement("a"), {href, download: "decisions.csv"}).click();
  isSaved = true;
}

const actions = {
  accept: ["a", () => decide("accept")],
  reject: ["r", () => decide("reject")],
  undo: ["u", undo],
  next: ["j", () => go(at + 1)],
  previous: ["k", () => go(at - 1)],
  earlier: ["arrowleft", () => seek(step - 1)],
  later: ["arrowright", () => seek(step + 1)],
  save: ["s", save],
};

if (queue.length) {
  $("desk").hidden = false;
  $("queue").append(...queue.map((_, k) => new Option(entryOf(k))));
  $("queue").onchange = () => go($("queue").selectedIndex);
  $("slider").oninput = () => seek(Number($("slider").value));
  for (const [id, [, act]] of Object.entries(actions)) $(id).onclick = act;
  addEventListener("keydown", event => {
    const [, act] = Object.values(actions).find(([key]) => key === event.key.toLowerCase()) ?? [];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    // A key that is held down must not decide the whole queue.
    if (!event.repeat || event.key.startsWith("Arrow")) act();
  });
  addEventListener("resize", draw);
  addEventListener("beforeunload", event => { if (unstored.size && !isSaved) event.preventDefault(); });
  show();
}
