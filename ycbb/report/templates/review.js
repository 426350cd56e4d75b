// The server holds everything. The page shows a step as made only once the server has saved it.
const $ = id => document.getElementById(id);
const TOKEN = new URLSearchParams(location.search).get("token");
const OPTIONS_AROUND = 100;
const POLL_MS = 3000;

const view = {tab: "answers", all: [], items: [], at: 0, revision: null, shown: null, details: null};
const undoSteps = [];
const drafts = new Map();
let steps = Promise.resolve();
let waiting = 0;

const current = () => view.items[view.at];
const keyOf = item => item && (item.key ?? `${item.video}/${item.segment}`);
const placeOf = ({video, segment}) => ({video, segment});
const figure = () => $("figure").querySelector(".drawing");
const decisionOn = item => item.choice.decision ?? item.suggested;

function alertOf(text, offersReopening = false) {
  $("alert").hidden = !text;
  $("alert").firstChild.textContent = text;
  $("reopen").hidden = !offersReopening;
}

async function call(path, query = {}, body = undefined) {
  const address = `${path}?${new URLSearchParams({...query, token: TOKEN})}`;
  const request = body === undefined ? {} : {method: "POST", body: JSON.stringify(body)};
  const response = await fetch(address, request).catch(() => {
    throw new Error("The server does not answer, so nothing more is saved. Run ycbb review again, and open its new address.");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), {isOutOfDate: response.status === 409});
  return answer;
}

// Steps run one at a time, in the order in which they were made.
function inTurn(step) {
  waiting += 1;
  document.body.ariaBusy = true;
  steps = steps.then(step).catch(async error => {
    if (error.isOutOfDate) await load().catch(() => {});
    alertOf((error.isOutOfDate ? "This page was out of date: " : "") + error.message);
    showControls();
  }).finally(() => {
    waiting -= 1;
    document.body.ariaBusy = waiting > 0;
  });
}

// A step applies to what the person was looking at, and so is dropped if that has gone by its turn.
function onShown(step) {
  const seen = view.shown;
  inTurn(() => seen && seen === view.shown ? step(current()) : null);
}

async function load(wanted = keyOf(current())) {
  const {revision, items} = await call(`/${view.tab}`);
  Object.assign(view, {revision, all: items});
  if (view.tab === "answers") listWorkers();
  await filter(wanted);
}

function listWorkers() {
  const chosen = $("whose").value;
  const names = [...new Set(view.all.map(item => item.worker))].sort();
  $("whose").replaceChildren(new Option("Answers in doubt", ""), new Option("All answers", "all"));
  for (const name of names) $("whose").append(new Option(`All by ${name}`, `by ${name}`));
  $("whose").value = chosen;
}

function isListed(item) {
  const whose = $("whose").value;
  if (view.tab === "segments" || whose === "all") return true;
  return whose ? whose === `by ${item.worker}` : item.suggested !== "accept" || item.choice.decision;
}

async function filter(wanted) {
  view.items = view.all.filter(isListed);
  const isOpen = item => view.tab === "answers" ? decisionOn(item) === "review" : !item.progress;
  const kept = view.items.findIndex(item => keyOf(item) === wanted);
  await go(kept >= 0 ? kept : view.items.findIndex(isOpen));
}

async function go(to) {
  const at = Math.max(Math.min(to, view.items.length - 1), 0);
  const item = view.items[at];
  const details = !item ? {} : await (item.key ? call(`/answers/${item.key}`) : call("/segment", placeOf(item)));
  view.at = at;
  show(details);
}

function show(details) {
  const item = current();
  const isSame = item && view.shown === keyOf(item);
  const step = isSame ? stepOf(figure()) : null;
  const wasLarge = figure()?.matches(".large");
  Object.assign(view, {details, shown: keyOf(item)});
  $("title").textContent = item ? titleOf(item) : "There is nothing to review here.";
  $("sentence").textContent = details.sentence ? `“${details.sentence}”` : "";
  $("about").textContent = details.about ?? "";
  $("figure").innerHTML = details.figure ?? "";  // The server has escaped all that users wrote.
  if (item?.key) $("why").value = drafts.get(item.key) ?? item.choice.told;
  if (item && !item.key) {
    item.progress = details.progress;
    makeEditable();
  }
  if (item) seek(figure(), step ?? stepOf(figure()));
  if (item && wasLarge) enlarge(figure());
  showControls();
}

const titleOf = item => `${item.key ? `${item.worker}: ` : ""}video ${item.video}, segment ${item.segment}`;
const stateOf = item => item.key ? decisionOn(item) : item.progress ?? (item.doubt ? "not done" : "done");
const byWorkerOf = ({worker}) => view.all.filter(item => item.worker === worker);

function showControls() {
  const item = current();
  const isAnswers = view.tab === "answers";
  for (const tab of ["answers", "segments"]) $(tab).ariaPressed = view.tab === tab;
  $("for-answers").hidden = !isAnswers;
  $("for-segments").hidden = isAnswers;
  for (const name of ["accept", "reject"]) {
    $(name).ariaPressed = item?.choice?.decision === name;
    $(name).disabled = $(`${name}-all`).hidden = !item;
    const verb = name === "accept" ? "Accept" : "Reject";
    if (item?.key) $(`${name}-all`).textContent = `${verb} this worker's ${byWorkerOf(item).length}`;
  }
  $("withdraw").disabled = !item?.choice?.decision;
  $("confirm").disabled = !view.details?.can_confirm;
  $("discard").disabled = !item?.progress;
  $("undo").disabled = !undoSteps.length;
  const first = Math.max(view.at - OPTIONS_AROUND, 0);
  $("queue").replaceChildren(...view.items.slice(first, view.at + OPTIONS_AROUND).map((each, k) =>
    new Option(`${first + k + 1}. ${stateOf(each)} · ${titleOf(each)}`, first + k)));
  $("queue").value = view.at;
  const count = test => view.all.filter(test).length;
  $("progress").textContent = isAnswers
    ? `${count(each => each.choice?.decision)} decided, ${count(each => stateOf(each) === "review")} left to review.`
    : `${count(each => each.progress === "confirmed")} confirmed, ${count(each => each.doubt && each.progress !== "confirmed")} not done.`;
}

async function openTab(tab, wanted) {
  Object.assign(view, {tab, all: [], items: [], shown: null});
  $("title").textContent = tab === "segments" ? "Merging the answers…" : "";
  $("figure").replaceChildren();
  await load(wanted);
}

// Decisions on answers

async function save(changes) {
  const {before, revision} = await call("/decisions", {}, changes);
  const choices = new Map(changes.map(({key, now}) => [key, now]));
  for (const item of view.all) item.choice = choices.get(item.key) ?? item.choice;
  for (const key of choices.keys()) drafts.delete(key);
  alertOf("");
  // If someone else has decided something meanwhile, the next look for news will find it.
  if (before === view.revision) view.revision = revision;
}

async function choose(items, choiceFor, isReason = false) {
  const changes = items.map(item => ({key: item.key, was: item.choice, now: choiceFor(item)}));
  const {key} = current();
  await save(changes);
  // A reason that was saved as it was typed is undone with the decision that it was typed for.
  const typed = undoSteps.at(-1)?.reasonFor === key ? undoSteps.pop() : null;
  const undo = async () => {
    await save(changes.map(({key, was, now}) => ({key, was: now, now: was})));
    await (typed ? typed() : openTab("answers", key));
  };
  undoSteps.push(Object.assign(undo, {reasonFor: isReason ? key : null}));
  showControls();
}

const typedReason = () => $("why").value.trim();

async function decide(item, decision) {
  await choose([item], () => ({decision, told: decision === "reject" ? typedReason() : ""}));
  await go(view.at + 1);
}

function decideAll(item, decision) {
  const told = each => decision === "reject" ? typedReason() || each.choice.told : "";
  return choose(byWorkerOf(item), each => ({decision, told: told(each)}));
}

async function withdraw(item) {
  await choose([item], () => ({decision: null, told: ""}));
  $("why").value = "";
}

// A reason on an answer that is rejected already is saved with no further click.
function saveReason() {
  const item = current();
  const told = typedReason();
  inTurn(async () => {
    if (item?.key && decisionOn(item) === "reject" && told !== item.choice.told) {
      await choose([item], () => ({decision: "reject", told}), true);
    }
  });
}

// Corrections to segments

async function changeSegment(item, action, more = {}) {
  const earlier = view.details.version;
  const details = await call(`/segment/${action}`, placeOf(item), {version: earlier, ...more});
  undoSteps.push(async () => {
    await call("/segment/restore", placeOf(item), {version: details.version, earlier});
    if (view.shown === keyOf(item)) await go(view.at);
    else await openTab("segments", keyOf(item));
  });
  alertOf("");
  show(details);
}

function edit(number, xyxy) {
  const frame = Number(figure().querySelector(".layer.shown").dataset.frame);
  onShown(item => changeSegment(item, "edit", {edit: {object: Number(number), frame, xyxy}}).catch(error => {
    show(view.details);
    throw error;
  }));
}

function makeEditable() {
  figure().classList.add("editable");
  for (const sentence of figure().querySelectorAll("figcaption [data-number]")) {
    const onclick = event => event.detail < 2 && edit(sentence.dataset.number, null);
    sentence.append(Object.assign(document.createElement("button"), {textContent: "Out of view", onclick}));
  }
}

function placeHandles() {
  if (!figure()?.matches(".editable")) return;
  for (const handle of figure().querySelectorAll(".handle")) handle.remove();
  const layer = figure().querySelector(".layer.shown");
  const radius = (matchMedia("(pointer: coarse)").matches ? 10 : 5) / layer.getScreenCTM().a;
  for (const box of layer.querySelectorAll("rect.worker")) {
    const [x, y, width, height] = ["x", "y", "width", "height"].map(name => Number(box.getAttribute(name)));
    for (const [cx, farX] of [[x, x + width], [x + width, x]]) {
      for (const [cy, farY] of [[y, y + height], [y + height, y]]) {
        const handle = document.createElementNS("http://www.w3.org/2000/svg", "circle");
        setAll(handle, {class: "handle", cx, cy, r: radius});
        handle.onpointerdown = event => drag(event, box, farX, farY);
        layer.append(handle);
      }
    }
  }
}

function setAll(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

function drag({target: handle, pointerId}, box, farX, farY) {
  if (waiting) return;
  const image = box.parentNode.querySelector("image");
  const within = (value, side) => image ? Math.min(Math.max(value, 0), Number(image.getAttribute(side))) : value;
  let xyxy = null;
  handle.setPointerCapture(pointerId);
  handle.onpointermove = ({clientX, clientY}) => {
    const point = new DOMPoint(clientX, clientY).matrixTransform(box.getScreenCTM().inverse());
    const [x, y] = [within(point.x, "width"), within(point.y, "height")].map(value => Number(value.toFixed(2)));
    xyxy = [Math.min(x, farX), Math.min(y, farY), Math.max(x, farX), Math.max(y, farY)];
    setAll(handle, {cx: x, cy: y});
    setAll(box, {x: xyxy[0], y: xyxy[1], width: xyxy[2] - xyxy[0], height: xyxy[3] - xyxy[1], "stroke-dasharray": 4});
  };
  handle.onpointerup = () => {
    handle.onpointermove = handle.onpointerup = null;
    if (xyxy) edit(box.dataset.number, xyxy);
  };
  handle.onpointercancel = () => show(view.details);
}

// Keys, buttons and news

async function lookForNews() {
  const news = await call("/news");
  if (news.revision !== view.revision) {
    await load();
    alertOf("This page was out of date, since decisions were changed elsewhere. It now shows them.");
  }
  if (news.has_new_files) alertOf("This page is out of date: answers or settings have changed on disk.", true);
}

const actions = {
  accept: ["a", () => onShown(item => decide(item, "accept"))],
  reject: ["r", () => onShown(item => decide(item, "reject"))],
  withdraw: ["t", () => onShown(withdraw)],
  "accept-all": [null, () => onShown(item => decideAll(item, "accept"))],
  "reject-all": [null, () => onShown(item => decideAll(item, "reject"))],
  confirm: ["c", () => onShown(item => changeSegment(item, "confirm").then(() => go(view.at + 1)))],
  discard: [null, () => onShown(item => changeSegment(item, "restore"))],
  undo: ["u", () => inTurn(async () => { await undoSteps.pop()?.(); showControls(); })],
  next: ["j", () => inTurn(() => go(view.at + 1))],
  previous: ["k", () => inTurn(() => go(view.at - 1))],
  answers: [null, () => inTurn(() => openTab("answers"))],
  segments: [null, () => inTurn(() => openTab("segments"))],
  reopen: [null, () => inTurn(async () => { await call("/reopen", {}, {}); await load(); alertOf(""); })],
};

for (const [id, [, act]] of Object.entries(actions)) {
  // The second click of a double click would fall on an answer that nobody has seen.
  $(id).onclick = event => { if (event.detail < 2 || id === "next" || id === "previous") act(); };
}
$("queue").onchange = ({target: {value}}) => inTurn(() => go(Number(value)));
$("whose").onchange = () => inTurn(() => filter(view.shown));
$("others").onchange = () => $("figure").classList.toggle("without-others", !$("others").checked);

let typing = null;
$("why").oninput = () => {
  drafts.set(view.shown, $("why").value);
  clearTimeout(typing);
  typing = setTimeout(saveReason, 700);
};
$("why").onchange = () => { clearTimeout(typing); saveReason(); };

addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // A key that is held down must not decide the whole queue, even through a button's focus.
  if (event.repeat && !event.key.startsWith("Arrow") && (event.target !== $("why") || event.key === "Enter")) {
    event.preventDefault();
  } else if (event.target === $("why")) {
    if (event.key === "Enter") { $("why").blur(); actions.reject[1](); }
  } else if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
    event.preventDefault();
    if (figure()) seek(figure(), stepOf(figure()) + (event.key === "ArrowLeft" ? -1 : 1));
  } else {
    const [id, [, act] = []] = Object.entries(actions).find(([, [key]]) => key === event.key.toLowerCase()) ?? [];
    if (act) event.preventDefault();
    if (act && (id === "undo" || !$(id).disabled) && $(id).offsetParent) act();
  }
});
addEventListener("seek", placeHandles);
addEventListener("resize", placeHandles);
addEventListener("beforeunload", event => {
  const item = current();
  const hasReason = item?.key && decisionOn(item) === "reject" && typedReason() !== item.choice.told;
  if (waiting || hasReason) event.preventDefault();
});

// Looking for news takes no turn unless there is some, so that it never holds up a person's step.
async function poll() {
  if (waiting || document.hidden) return;
  const news = await call("/news").catch(() => null);
  if (!news || news.revision !== view.revision || news.has_new_files) inTurn(lookForNews);
}
setInterval(poll, POLL_MS);
addEventListener("focus", poll);
inTurn(load);
