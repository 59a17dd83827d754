// Places sensors and air directions on the plan, by pointer, touch or keyboard.
//
// The layout lives in the form's hidden fields, and is drawn from them. Each thing has two points, each with a handle:
// a sensor has its place and its label, an air direction its start and its tip. The first takes the second along.
import { text } from "./texts.js";

const POINTS = { sensor: ["at", "label"], arrow: ["start", "end"] };
const NAMES = { label: "planLabel", start: "planStart", end: "planEnd" };
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.005;
const LARGE_KEY_STEP = 0.05;
const DRAG_FROM_PX = 4;
const LABEL_ABOVE = 0.1;
const NEW_ARROW_LENGTH = 0.08;

const byId = (id) => document.getElementById(id);
const inEditor = (selector) => [...byId("plan-editor").querySelectorAll(selector)];
const sheet = () => inEditor(".plan-sheet")[0];
const arrowsField = () => byId("plan-form").elements.arrows;
const sensorField = (name) => inEditor("[name=sensors]").find((field) => field.dataset.key === name);
const share = (value) => Math.round(Math.min(1, Math.max(0, value)) * 10_000) / 10_000;
const keyOf = ({ kind, id, point }) => `${kind}/${point}/${id}`;

let shapes = new Map(); // what is drawn, by key
let chosen = null; // a handle: {kind, id, point}. An air direction's id is its place in the list
let drag = null;
let editor = null;

const nameOf = ({ kind, id, point }) => (point === "at" ? id : text(NAMES[point], { name: kind === "arrow" ? id + 1 : id }));
const hint = (key, values) => (byId("plan-hint").textContent = text(key, values));

function read({ kind, id }) {
  return kind === "arrow" ? JSON.parse(arrowsField().value)[id] : JSON.parse(sensorField(id)?.value || "null");
}

// Without a thing, it takes the old one off the plan.
function write({ kind, id }, thing) {
  const field = kind === "arrow" ? arrowsField() : sensorField(id);
  if (kind === "arrow") {
    const arrows = JSON.parse(field.value);
    arrows.splice(id, 1, ...(thing ? [thing] : []));
    field.value = JSON.stringify(arrows);
  } else field.value = thing ? JSON.stringify(thing) : "";
  field.dispatchEvent(new Event("input", { bubbles: true }));
  draw();
}

function moveTo(handle, x, y, thing = read(handle)) {
  const [first, second] = POINTS[handle.kind];
  const to = { x: share(x), y: share(y) };
  const moved = { ...thing, [handle.point]: to };
  if (handle.point === first) {
    // What would leave the picture goes to the other side of a sensor. An arrow must keep its direction.
    const follow = (axis) => {
      const offset = thing[second][axis] - thing[first][axis];
      const outside = to[axis] + offset < 0 || to[axis] + offset > 1;
      return share(to[axis] + (outside && handle.kind === "sensor" ? -offset : offset));
    };
    moved[second] = { x: follow("x"), y: follow("y") };
  }
  write(handle, moved);
}

function tellPosition(handle) {
  const { x, y } = read(handle)[handle.point];
  hint("planPosition", { name: nameOf(handle), x: Math.round(100 * x), y: Math.round(100 * y) });
}

function choose(handle) {
  chosen = handle;
  if (handle) hint("planChosen", { name: nameOf(handle) });
  draw();
}

function shape(key, parent, make) {
  if (!shapes.get(key)?.isConnected) shapes.set(key, parent.appendChild(make()));
  return shapes.get(key);
}

function makeHandle(handle) {
  const button = Object.assign(document.createElement("button"), { type: "button", handle });
  button.className = { at: "plan-pin", label: "plan-card green" }[handle.point] ?? "plan-grip";
  button.setAttribute("aria-label", nameOf(handle));
  if (handle.point === "label") {
    const listed = inEditor("[data-place]").find((it) => it.dataset.place === handle.id);
    button.append(...[...listed.querySelectorAll("b, .about")].map((part) => part.cloneNode(true)));
  }
  return button;
}

function drawThing(kind, id, thing) {
  const [from, to] = POINTS[kind].map((point) => thing[point]);
  const lines = sheet().querySelector("svg");
  const line = shape(`${kind}/line/${id}`, lines, () => document.createElementNS(lines.namespaceURI, "line"));
  const ends = { x1: from.x, y1: from.y, x2: to.x, y2: to.y };
  for (const [name, value] of Object.entries(ends)) line.setAttribute(name, `${100 * value}%`);
  line.setAttribute("class", kind === "arrow" ? `air ${thing.air}` : "leader");
  if (kind === "arrow") line.setAttribute("marker-end", `url(#plan-${thing.air})`);
  const handles = POINTS[kind].map((point) => {
    const handle = { kind, id, point };
    const button = shape(keyOf(handle), sheet(), () => makeHandle(handle));
    button.style.cssText = `--x: ${thing[point].x}; --y: ${thing[point].y}`;
    button.classList.toggle("chosen", chosen !== null && keyOf(chosen) === keyOf(handle));
    return button;
  });
  return [line, ...handles];
}

function draw() {
  if (editor !== byId("plan-editor")) [editor, shapes, chosen, drag] = [byId("plan-editor"), new Map(), null, null];
  if (!editor) return;
  if (chosen && !read(chosen)) chosen = null;
  const placed = inEditor("[name=sensors]").filter((field) => field.value);
  const arrows = JSON.parse(arrowsField().value);
  const drawn = new Set([
    ...placed.flatMap((field) => drawThing("sensor", field.dataset.key, JSON.parse(field.value))),
    ...arrows.flatMap((arrow, id) => drawThing("arrow", id, arrow)),
  ]);
  for (const element of shapes.values()) if (!drawn.has(element)) element.remove();
  const names = new Set(placed.map((field) => field.dataset.key));
  for (const button of inEditor("[data-place]")) button.classList.toggle("placed", names.has(button.dataset.place));
  for (const button of inEditor("[data-air]")) button.disabled = arrows.length >= editor.dataset.maxArrows;
  byId("plan-remove").disabled = !chosen;
  byId("plan-unsaved").hidden = inEditor("[data-json]").every((field) => field.value === field.defaultValue);
  if (!byId("plan-hint").textContent) hint("planIdle");
}

// A new thing starts in the middle of what can be seen, with its second point a share of that away.
function add(handle, [dx, dy], more = {}) {
  const [frame, box] = [sheet().parentElement, sheet()].map((element) => element.getBoundingClientRect());
  const [x, y] = [frame.x + frame.width / 2 - box.x, frame.y + frame.height / 2 - box.y];
  const [width, height] = [Math.min(frame.width, box.width), Math.min(frame.height, box.height)];
  const at = (right, down) => ({ x: share((x + right * width) / box.width), y: share((y + down * height) / box.height) });
  const [first, second] = POINTS[handle.kind];
  write(handle, { [first]: at(0, 0), [second]: at(dx, dy), ...more });
}

function pick(handle) {
  shapes.get(keyOf(handle)).focus();
  choose(handle);
}

function remove(handle) {
  const name = nameOf({ ...handle, point: POINTS[handle.kind][0] });
  chosen = null;
  write(handle, null);
  hint("planRemoved", { name });
  const source = handle.kind === "arrow" ? "[data-air]" : `[data-place="${CSS.escape(handle.id)}"]`;
  inEditor(source)[0].focus({ preventScroll: true });
}

function placeChosen({ clientX, clientY }) {
  const [handle, box] = [chosen, sheet().getBoundingClientRect()];
  moveTo(handle, (clientX - box.x) / box.width, (clientY - box.y) / box.height);
  if (handle.point === "start") return pick({ ...handle, point: "end" });
  choose(null); // so that a stray tap moves nothing
  tellPosition(handle);
}

addEventListener("click", (event) => {
  if (!event.target.closest("#plan-editor")) return;
  const button = event.target.closest("button");
  const { place, air } = button?.dataset ?? {};
  if (place !== undefined) {
    const handle = { kind: "sensor", id: place, point: "at" };
    if (!read(handle)) add(handle, [0, -LABEL_ABOVE]);
    pick(handle);
  } else if (air) {
    const handle = { kind: "arrow", id: JSON.parse(arrowsField().value).length, point: "start" };
    add(handle, [NEW_ARROW_LENGTH, 0], { air });
    pick(handle);
  } else if (button?.id === "plan-remove") remove(chosen);
  else if (chosen && !button && event.target.closest(".plan-sheet")) placeChosen(event);
});

addEventListener("focusin", ({ target }) => target.handle && choose(target.handle));

addEventListener("keydown", (event) => {
  const { handle } = event.target;
  if (!handle || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key in MOVES) {
    const [dx, dy] = MOVES[event.key].map((way) => way * (event.shiftKey ? LARGE_KEY_STEP : KEY_STEP));
    const { x, y } = read(handle)[handle.point];
    moveTo(handle, x + dx, y + dy);
    tellPosition(handle);
    event.target.scrollIntoView({ block: "nearest", inline: "nearest" });
  } else if (event.key === "Delete" || event.key === "Backspace") remove(handle);
  else if (event.key === "Escape") {
    choose(null);
    hint("planIdle");
  } else return;
  event.preventDefault();
});

addEventListener("pointerdown", (event) => {
  const button = event.target.closest("button");
  if (!button?.handle || event.button !== 0 || !event.isPrimary) return;
  button.setPointerCapture(event.pointerId);
  drag = { handle: button.handle, thing: read(button.handle), from: event, moved: false };
  choose(button.handle);
});

addEventListener("pointermove", (event) => {
  if (event.pointerId !== drag?.from.pointerId) return;
  const [dx, dy] = [event.clientX - drag.from.clientX, event.clientY - drag.from.clientY];
  drag.moved ||= Math.hypot(dx, dy) >= DRAG_FROM_PX;
  if (!drag.moved) return;
  const [{ x, y }, box] = [drag.thing[drag.handle.point], sheet().getBoundingClientRect()];
  moveTo(drag.handle, x + dx / box.width, y + dy / box.height, drag.thing);
});

addEventListener("lostpointercapture", (event) => {
  if (event.pointerId !== drag?.from.pointerId) return;
  const { handle, moved } = drag;
  drag = null;
  if (!moved) return;
  choose(null);
  tellPosition(handle);
});

addEventListener("pagechange", draw);
draw();
