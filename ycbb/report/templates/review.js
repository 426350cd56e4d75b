const $ = id => document.getElementById(id);
const {run, told, headings, rows, about, queue, scenes} = JSON.parse($("data").textContent);
const column = name => headings.indexOf(name);
const [DECISION, DECIDED_BY, SUGGESTED, TOLD] = ["decision", "decided_by", "suggested", told].map(column);
const GOLD = -1, RUN = `${run}|${document.lastModified}`;

// A choice is kept under its answer's identity, so that it outlasts a new run with more answers.
const uses = new Map();
const keys = rows.map(row => {
  const name = ["answer_id", "worker", "batch", "assignment"].map(n => row[column(n)]).join("|");
  uses.set(name, (uses.get(name) ?? 0) + 1);
  return `${name}|${uses.get(name)}`;
});
const PREFIX = `ycbb-review|${location.pathname}|`, unstored = new Map();

function recall(key) {
  if (unstored.has(key)) return unstored.get(key);
  try { return JSON.parse(localStorage.getItem(PREFIX + key)); } catch { return null; }
}

function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    unstored.set(key, value);
  }
}

const inFile = line => rows[line][DECIDED_BY] === "person" ? rows[line][DECISION] : null;

// The file is the record, and the browser only holds what is not in it yet. So a choice is
// forgotten once the file has changed under it. One that was saved from an earlier run's page, and
// is not in the file now, was either taken back or never put there: it waits for the person to say.
const isParked = choice => Boolean(choice?.savedIn) && choice.savedIn !== RUN;
keys.forEach((key, line) => {
  const choice = recall(key);
  const isInFile = choice?.decision === inFile(line) && (choice.why ?? "") === rows[line][TOLD];
  if (choice && (choice.over !== inFile(line) || isInFile)) remember(key, null);
});

function pending(line) {
  const choice = recall(keys[line]);
  return isParked(choice) ? null : choice;
}

const chosen = line => pending(line) ? pending(line).decision : inFile(line);
const whyOf = line => pending(line) ? pending(line).why ?? "" : rows[line][TOLD];
const decisionOn = line => chosen(line) ?? rows[line][SUGGESTED];
const parked = () => keys.filter(key => isParked(recall(key)));
const session = recall("session")?.run === RUN ? recall("session") : {run: RUN, done: [], saved: null};
const hidden = new Set();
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
    .map(([own, boxes], k) => ({
      own, boxes, colour: own === GOLD ? "#fff" : COLOURS[k && 1 + (k - 1) % (COLOURS.length - 1)],
    }));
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
      if (isJudged || own === GOLD) picture.append(element("rect", {...box, class: "halo"}));
      picture.append(element("rect", {...box, stroke: colour, class: isJudged ? "judged" : own === GOLD ? "gold" : "other"}));
      if (labels.size > 1 || own === GOLD) {
        const y = isJudged ? box.y + letter : own === GOLD ? Math.max(box.y - letter / 3, letter) : box.y + box.height - letter / 3;
        const name = own === GOLD ? `gold: ${label ?? ""}` : label ?? "";
        picture.append(element("text", {x: box.x + letter / 3, y, fill: colour, "font-size": letter}, name));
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
  $("sentence").textContent = sentence ? `“${sentence}”` : "";
  $("reason").textContent = `Suggested: ${rows[line][SUGGESTED]} (${about[line][1]}).`;
  $("why").value = whyOf(line);
  $("undo").disabled = !session.done.length;
  $("withdraw").disabled = !chosen(line);
  for (const name of ["accept", "reject"]) $(name).ariaPressed = chosen(line) === name;
  $("queue").selectedIndex = at;
  $("people").replaceChildren(...cast().map(({own, colour}) => {
    const [item, label, tick, swatch] = ["li", "label", "input", "i"].map(n => document.createElement(n));
    Object.assign(tick, {type: "checkbox", checked: !hidden.has(own)});
    tick.onchange = () => { hidden.delete(own) || hidden.add(own); draw(); };
    swatch.style.color = colour;
    item.className = own === GOLD ? "gold" : "";
    label.append(tick, swatch, own === GOLD ? "The gold"
      : `${about[own][0]} (${own === line ? "this answer" : decisionOn(own)})`);
    item.append(label);
    return item;
  }));
  const left = queue.filter(([own]) => decisionOn(own) === "review").length;
  const decided = queue.filter(([own]) => chosen(own)).length;
  $("progress").textContent = `${decided} decided, ${left} left to review.`
    + (unstored.size ? " This browser keeps nothing, so save before you leave." : "");
  showSaving();
  draw();
}

const isUnsaved = () => session.saved === null
  && (session.done.length > 0 || session.wasSaved || queue.some(([line]) => pending(line)));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function showSaving() {
  $("saved").textContent = isUnsaved() ? "You have changes that are not saved."
    : session.saved === null ? ""
    : `Saved ${counted(session.saved, "decision")}. Your browser has downloaded decisions.csv: `
      + "move it into this page's folder, in place of the one that is there. If you have edited "
      + "that one since this page was written, keep both, and give this one to --decisions.";
  const count = parked().length;
  $("parked").hidden = !count;
  $("parked").firstChild.textContent = `This folder's decisions.csv lacks ${counted(count, "decision")} `
    + "that you saved earlier. Either you took them back, or the saved file never got here.";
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
  session.saved = null;
  remember("session", session);
}

function choose(decision, why = "") {
  const [line] = queue[at];
  session.done.push([at, recall(keys[line])]);
  set(at, {decision, why, over: inFile(line)});
}

function decide(decision) {
  choose(decision, decision === "reject" ? $("why").value.trim() : "");
  go(at + 1);
}

function withdraw() {
  if (!chosen(queue[at][0])) return;
  choose(null);
  show();
}

function undo() {
  if (!session.done.length) return;
  const [place, before] = session.done.pop();
  set(place, before);
  go(place);
}

function restore() {
  queue.forEach(([line], place) => {
    const choice = recall(keys[line]);
    if (isParked(choice)) set(place, {...choice, savedIn: null});
  });
  show();
}

function seek(to) {
  step = Math.min(Math.max(to, 0), scenes[queue[at][1]].frames.length - 1);
  draw();
}

function save() {
  const decided = rows.map((row, line) => {
    const choice = pending(line);
    if (!choice) return row;
    remember(keys[line], {...choice, savedIn: RUN});
    return Object.assign([...row], {
      [DECISION]: decisionOn(line),
      [DECIDED_BY]: choice.decision ? "person" : "withdrawn",
      // A spreadsheet would run a reason that starts like a formula.
      [TOLD]: whyOf(line).replace(/^(?=[=+\-@])/, "'"),
    });
  });
  const quoted = cell => /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  const text = [headings, ...decided].map(row => row.map(quoted).join(",") + "\r\n").join("");
  const href = URL.createObjectURL(new Blob([text], {type: "text/csv"}));
  Object.assign(document.createElement("a"), {href, download: "decisions.csv"}).click();
  Object.assign(session, {saved: rows.filter((_, line) => chosen(line)).length, wasSaved: true});
  remember("session", session);
  showSaving();
}

const actions = {
  accept: ["a", () => decide("accept")],
  reject: ["r", () => decide("reject")],
  undo: ["u", undo],
  withdraw: ["t", withdraw],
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
  // The second click of a double click would fall on an answer that nobody has seen.
  for (const id of ["accept", "reject", "undo", "save"]) {
    $(id).onclick = event => { if (event.detail < 2) actions[id][1](); };
  }
  $("restore").onclick = restore;
  $("why").onchange = () => {
    const [line] = queue[at], why = $("why").value.trim();
    if (chosen(line) === "reject" && why !== whyOf(line)) { choose("reject", why); showSaving(); }
  };
  addEventListener("keydown", event => {
    if (event.target === $("why")) {
      if (event.key === "Enter" && !event.isComposing) { $("why").blur(); decide("reject"); }
      return;
    }
    const [, act] = Object.values(actions).find(([key]) => key === event.key.toLowerCase()) ?? [];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    // A key that is held down must not decide the whole queue.
    if (!event.repeat || event.key.startsWith("Arrow")) act();
  });
  addEventListener("resize", draw);
  addEventListener("beforeunload", event => { if (unstored.size && isUnsaved()) event.preventDefault(); });
  show();
}
