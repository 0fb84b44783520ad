// Draws the timeline from the two JSON elements that page.c writes. Text goes in by textContent only.
"use strict";

/** @typedef {{name: string, words: string[], process: boolean}} Field */
/** @typedef {{index: number, name: string, fields: Field[], layer: number, packet: boolean}} Type */
/** @typedef {{actor: string, at: number, length: number, fault: boolean, text: string}} Choice */

const LABEL_WIDTH = 150, AXIS_HEIGHT = 24, LINK_HEIGHT = 14, ARROWS_MAX = 4000, CHOICES_LISTED = 200;
const PALETTE = ["#1565c0", "#2e7d32", "#6a1b9a", "#00838f", "#8d6e63", "#ad1457", "#546e7a", "#827717"];
const FAULT_COLOUR = "#c62828", CHOICE_COLOUR = "#ef6c00";

/** @param {string} id @returns {any} */
const element = (id) => document.getElementById(id);

const run = JSON.parse(element("run").textContent);
/** @type {number[]} */
const flat = JSON.parse(element("events").textContent);
/** @type {HTMLCanvasElement} */
const canvas = element("canvas");
const pen = canvas.getContext("2d");

// The run, as columns.

/** @type {Type[]} */
const types = [];
const layerNames = [...new Set(run.types.map((type) => type.name.split(".")[0]))].sort();
for (const type of run.types) {
  type.layer = layerNames.indexOf(type.name.split(".")[0]);
  type.packet = type.name === "device.send" || type.name === "device.deliver";
  types[type.index] = type;
}
const faultLayer = layerNames.findIndex((name) => name.startsWith("fault"));
const deviceLayer = layerNames.indexOf("device");

const times = new Float64Array(run.eventCount);
const starts = new Uint32Array(run.eventCount); // Where each event is in `flat`.
const owners = new Uint32Array(run.eventCount); // The actor in whose lane it goes.
const layers = new Uint8Array(run.eventCount);
/** @type {{from: number, to: number, bytes: number, busy?: number[][]}[]} In order of delivery. */
const arrows = [];
let count = 0;
{
  const sent = new Map();
  for (let at = 1, time = 0; at < flat.length; count++) {
    const type = types[flat[at + 2]];
    times[count] = time += flat[at];
    starts[count] = at;
    owners[count] = run.actors[flat[at + 1]].lane;
    layers[count] = type.layer;
    at += 3 + type.fields.length;
    if (type.packet) {
      const id = flat[at++];
      if (type.name === "device.send") sent.set(id, count);
      else if (sent.has(id)) arrows.push({ from: sent.get(id), to: count, bytes: flat[at - 2] });
    }
  }
}
// After a deadlock the runtime goes on probing its peers for minutes, which would squeeze the run into a pixel.
const deadlocked = run.result.failure?.kind === "deadlock";
const end = Math.max(run.result.virtual_time_ns, count && !deadlocked ? times[count - 1] : 0, 1);
// A transfer had each end's link, at its full rate, as late as the deliveries after it allow.
{
  const takenFrom = [0, 1].map(() => run.linkRates.map(() => Infinity));
  for (let i = arrows.length - 1; i >= 0; i--) {
    const { from, to, bytes } = arrows[i], ends = [from, to].map((event) => run.actors[owners[event]].node);
    if (ends[0] === ends[1]) continue;
    arrows[i].busy = ends.map((node, side) => {
      const length = (bytes / run.linkRates[node]) * 1e9;
      const begin = Math.max(times[from], Math.min(times[to], takenFrom[side][node]) - length);
      takenFrom[side][node] = Math.min(takenFrom[side][node], begin);
      return [node, begin, begin + length];
    });
  }
}
const actorsByName = new Map(run.actors.map((actor) => [actor.name, actor]));
/** The user's own processes come first. @param {number} lane */
const isDaemon = (lane) => Number(/(^| )(launcher|proxy n\d+)$/.test(run.actors[lane].name));
const layersUsed = [...new Set(layers.subarray(0, count))].sort((a, b) => a - b);
const allLanes = [...new Set(owners.subarray(0, count))].sort((a, b) => isDaemon(a) - isDaemon(b) ||
  run.actors[a].name.localeCompare(run.actors[b].name, "en", { numeric: true }));

// What is shown.

const view = { from: 0, to: end * 1.02, scroll: 0, selected: -1, laneHeight: 30 };
const layerShown = layerNames.map(() => true);
const rowOf = new Int32Array(run.actors.length);
/** @type {number[]} */
let lanes = [];
/** @type {number[]} */
let nodes = [];

function filterLanes() {
  const terms = element("filter").value.toLowerCase().split(",").map((term) => term.trim()).filter(Boolean);
  lanes = allLanes.filter((lane) => {
    const { name, node } = run.actors[lane];
    return !terms.length || terms.some((term) => ` ${name.toLowerCase()} n${node} `.includes(` ${term} `));
  });
  rowOf.fill(-1);
  lanes.forEach((lane, row) => (rowOf[lane] = row));
  nodes = [...new Set(lanes.map((lane) => run.actors[lane].node))].filter((node) => node >= 0).sort((a, b) => a - b);
  view.scroll = 0;
}

const plotWidth = () => Math.max(canvas.clientWidth - LABEL_WIDTH, 1);
/** @param {number} time */
const xOf = (time) => LABEL_WIDTH + ((time - view.from) / (view.to - view.from)) * plotWidth();
/** @param {number} x */
const timeAt = (x) => view.from + ((x - LABEL_WIDTH) / plotWidth()) * (view.to - view.from);
/** @param {number} row */
const yOf = (row) => AXIS_HEIGHT + (row + 0.5) * view.laneHeight - view.scroll;
/** @param {number} layer */
const colourOf = (layer) => (layer === faultLayer ? FAULT_COLOUR : PALETTE[layersUsed.indexOf(layer) % PALETTE.length]);

/** The first event at or after a time. @param {number} time */
function firstEventFrom(time) {
  let low = 0, high = count;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {number} ns @param {number} [step] The finest difference that must show. */
function spell(ns, step = 1) {
  const [scale, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : ns >= 1e3 ? [1e3, "us"] : [1, "ns"];
  return `${+(ns / scale).toFixed(Math.max(0, Math.ceil(Math.log10(scale / step))))} ${unit}`;
}

// Drawing.

function drawEvents() {
  // One mark for each pixel and lane bounds the drawing, however many events there are.
  const lastX = new Int32Array(lanes.length).fill(-1);
  const paths = layerNames.map(() => new Path2D());
  const half = view.laneHeight * 0.22, scale = plotWidth() / (view.to - view.from), bottom = canvas.clientHeight;
  for (let i = firstEventFrom(view.from); i < count && times[i] <= view.to; i++) {
    const row = rowOf[owners[i]], layer = layers[i];
    const x = (LABEL_WIDTH + (times[i] - view.from) * scale) | 0;
    if (row < 0 || !layerShown[layer] || (lastX[row] === x && layer !== faultLayer)) continue;
    lastX[row] = x;
    const y = yOf(row);
    if (y < 0 || y > bottom + half) continue;
    if (layer === faultLayer) paths[layer].rect(x - 2, y - 2 * half, 5, 4 * half);
    else paths[layer].rect(x, y - half, 1.5, 2 * half);
  }
  paths.forEach((path, layer) => {
    pen.fillStyle = colourOf(layer);
    pen.fill(path);
  });
}

/** @param {typeof arrows} visible */
function drawArrows(visible) {
  const stride = Math.ceil(visible.length / ARROWS_MAX);
  pen.strokeStyle = stride > 1 ? "#1c253022" : "#1c253099";
  pen.beginPath();
  for (let i = 0; i < visible.length; i += stride) {
    const { from, to } = visible[i];
    if (rowOf[owners[from]] < 0 || rowOf[owners[to]] < 0) continue;
    const x0 = xOf(times[from]), y0 = yOf(rowOf[owners[from]]), x1 = xOf(times[to]), y1 = yOf(rowOf[owners[to]]);
    pen.moveTo(x0, y0);
    pen.lineTo(x1, y1);
    for (const turn of stride > 1 ? [] : [-0.35, 0.35]) {
      const angle = Math.atan2(y1 - y0, x1 - x0) + turn;
      pen.moveTo(x1, y1);
      pen.lineTo(x1 - 8 * Math.cos(angle), y1 - 8 * Math.sin(angle));
    }
  }
  pen.stroke();
}

/** @param {typeof arrows} visible */
function drawLinks(visible) {
  const width = Math.ceil(plotWidth()), top = yOf(lanes.length);
  const first = Math.max(0, Math.floor(-top / LINK_HEIGHT));
  const shown = nodes.slice(first, first + Math.ceil(canvas.clientHeight / LINK_HEIGHT) + 1);
  const busy = new Map(shown.map((node) => [node, [new Float32Array(width), new Float32Array(width)]]));
  for (const arrow of visible) {
    arrow.busy?.forEach(([node, from, to], side) => {
      const pixels = busy.get(node)?.[side];
      if (!pixels) return;
      const left = xOf(from) - LABEL_WIDTH, right = xOf(to) - LABEL_WIDTH;
      for (let x = Math.max(0, Math.floor(left)); x < Math.min(width, right); x++) {
        pixels[x] += Math.min(right, x + 1) - Math.max(left, x);
      }
    });
  }
  shown.forEach((node, i) => {
    const middle = top + (first + i + 0.5) * LINK_HEIGHT, half = LINK_HEIGHT / 2 - 1;
    busy.get(node).forEach((pixels, side) => {
      pen.fillStyle = PALETTE[side];
      pixels.forEach((use, x) => {
        if (use > 0) pen.fillRect(LABEL_WIDTH + x, middle, 1, Math.max(1, Math.min(use, 1) * half) * (side ? 1 : -1));
      });
    });
  });
}

/** @param {Choice} choice */
const rowOfChoice = (choice) => rowOf[actorsByName.get(choice.actor)?.lane] ?? -1;

function drawMarks() {
  for (const choice of run.choices) {
    const row = rowOfChoice(choice), x = xOf(choice.at);
    if (choice.at > view.to || choice.at + choice.length < view.from || (row < 0 && !choice.fault)) continue;
    pen.fillStyle = (choice.fault ? FAULT_COLOUR : CHOICE_COLOUR) + "77";
    const y = row < 0 ? AXIS_HEIGHT : yOf(row) - view.laneHeight / 2;
    pen.fillRect(x - 2, y, Math.max(xOf(choice.at + choice.length) - x, 0) + 4, row < 0 ? 8 : view.laneHeight);
  }
  if (run.result.failure) {
    const x = xOf(run.result.virtual_time_ns);
    pen.fillStyle = FAULT_COLOUR;
    pen.fillRect(x - 1, 0, 2, canvas.clientHeight);
    pen.fillText(run.result.failure.kind, x - pen.measureText(run.result.failure.kind).width - 6, AXIS_HEIGHT + 10);
  }
  if (view.selected >= 0 && rowOf[owners[view.selected]] >= 0) {
    pen.strokeStyle = "#000";
    pen.strokeRect(xOf(times[view.selected]) - 5, yOf(rowOf[owners[view.selected]]) - 10, 11, 20);
  }
}

function drawFrame() {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  pen.fillStyle = "#f3f5f7";
  pen.fillRect(0, 0, LABEL_WIDTH, height);
  pen.fillStyle = "#1c2530";
  /** @param {string} text @param {number} y */
  const label = (text, y) => y > 0 && y < height && pen.fillText(text, 8, y, LABEL_WIDTH - 12);
  lanes.forEach((lane, row) => label(run.actors[lane].name, yOf(row)));
  nodes.forEach((node, i) => label(`n${node} link, out / in`, yOf(lanes.length) + (i + 0.5) * LINK_HEIGHT));
  pen.fillStyle = "#f3f5f7";
  pen.fillRect(0, 0, width, AXIS_HEIGHT);
  pen.fillStyle = "#5b6673";
  const rough = ((view.to - view.from) * 120) / plotWidth(), power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, [1, 2, 5, 10].find((factor) => factor * power >= rough) * power);
  for (let time = Math.max(0, Math.ceil(view.from / step) * step); time <= view.to; time += step) {
    pen.fillRect(xOf(time), AXIS_HEIGHT - 6, 1, 6);
    pen.fillText(spell(time, step), xOf(time) + 3, 10);
  }
}

function draw() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const room = canvas.clientHeight - AXIS_HEIGHT, linksHeight = nodes.length * LINK_HEIGHT + 8;
  view.laneHeight = Math.max(18, Math.min(110, (room - linksHeight) / (lanes.length + 0.5)));
  view.scroll = Math.max(0, Math.min(view.scroll, (lanes.length + 0.5) * view.laneHeight + linksHeight - room));
  pen.fillStyle = "#e4e8ec";
  lanes.forEach((_, row) => pen.fillRect(LABEL_WIDTH, yOf(row), plotWidth(), 1));
  const visible = arrows.filter(({ from, to }) => times[to] >= view.from && times[from] <= view.to);
  if (layerShown[deviceLayer]) drawArrows(visible);
  drawLinks(visible);
  drawEvents();
  drawMarks();
  drawFrame();
  element("range").textContent = `${spell(Math.max(view.from, 0))} to ${spell(view.to)}, ${lanes.length} lanes`;
}

let drawing = false;
function redraw() {
  if (!drawing) requestAnimationFrame(() => ((drawing = false), draw()));
  drawing = true;
}

// Interaction.

/** @param {number} from @param {number} to */
function showRange(from, to) {
  const span = Math.min(Math.max(to - from, 10), end * 1.02);
  view.from = Math.max(-0.02 * span, Math.min(from, end + 0.02 * span - span));
  view.to = view.from + span;
  redraw();
}

/** @param {number} factor @param {number} [about] */
function zoom(factor, about = view.selected >= 0 ? times[view.selected] : (view.from + view.to) / 2) {
  showRange(about - (about - view.from) * factor, about + (view.to - about) * factor);
}

/** As weft_name_format does. @param {number} key */
function spellProcess(key) {
  const job = Math.floor(key / 2 ** 32), rank = key % 2 ** 32;
  return job === 1 ? `rank ${rank}` : job ? `rank ${rank} of job ${job}` : rank ? `proxy n${rank - 1}` : "launcher";
}

/** @param {Field} field @param {number} value */
const spellValue = ({ words, process }, value) => words[value] ?? (process ? `'${spellProcess(value)}'` : value);

/** @param {number} i */
function describeEvent(i) {
  const at = starts[i], type = types[flat[at + 2]];
  const values = type.fields.map((field, k) => `${field.name}=${spellValue(field, flat[at + 3 + k])}`);
  return `${spell(times[i])}  ${run.actors[flat[at + 1]].name}: ${type.name} ${values.join(" ")}`;
}

/** Shows the choices and events of a lane that lie near a point. @param {number} x @param {number} y */
function inspect(x, y) {
  const row = Math.floor((y - AXIS_HEIGHT + view.scroll) / view.laneHeight);
  const [from, time, to] = [x - 6, x, x + 6].map(timeAt);
  const near = [];
  for (let i = firstEventFrom(from); i < count && times[i] <= to; i++) {
    if (row >= 0 && rowOf[owners[i]] === row && layerShown[layers[i]]) near.push(i);
  }
  const nearest = near.sort((a, b) => Math.abs(times[a] - time) - Math.abs(times[b] - time)).slice(0, 40);
  view.selected = nearest[0] ?? -1;
  const choices = run.choices.filter((c) => rowOfChoice(c) === row && c.at <= to && c.at + c.length >= from);
  const lines = [...choices.slice(0, 10).map((c) => c.text), ...nearest.sort((a, b) => a - b).map(describeEvent)];
  element("detail").textContent = lines.join("\n") || "Nothing there.";
  redraw();
}

/** @type {{x: number, y: number, from: number, scroll: number, moved: boolean} | null} */
let drag = null;
canvas.onpointerdown = (event) => {
  drag = { x: event.offsetX, y: event.offsetY, from: view.from, scroll: view.scroll, moved: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = ({ offsetX, offsetY }) => {
  if (!drag || !(drag.moved ||= Math.hypot(offsetX - drag.x, offsetY - drag.y) > 3)) return;
  const span = view.to - view.from, from = drag.from - ((offsetX - drag.x) / plotWidth()) * span;
  view.scroll = drag.scroll - (offsetY - drag.y);
  showRange(from, from + span);
};
canvas.onpointerup = ({ offsetX, offsetY }) => {
  if (drag && !drag.moved) inspect(offsetX, offsetY);
  drag = null;
};
canvas.onwheel = (event) => {
  event.preventDefault();
  if (event.offsetX > LABEL_WIDTH) return zoom(Math.exp(event.deltaY / 300), timeAt(event.offsetX));
  view.scroll += event.deltaY;
  redraw();
};
onkeydown = ({ key, target }) => {
  if (target !== element("filter") && ["+", "=", "-"].includes(key)) zoom(key === "-" ? 2 : 0.5);
};
onresize = redraw;
element("zoom-in").onclick = () => zoom(0.5);
element("zoom-out").onclick = () => zoom(2);
element("zoom-all").onclick = () => showRange(0, end * 1.02);
element("filter").oninput = () => (filterLanes(), redraw());

for (const layer of layersUsed) {
  const label = element("layers").appendChild(document.createElement("label"));
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true, name: layerNames[layer] });
  box.onchange = () => ((layerShown[layer] = box.checked), redraw());
  label.style.color = colourOf(layer);
  label.append(box, layerNames[layer]);
}
for (const choice of run.choices.slice(-CHOICES_LISTED)) {
  const button = element("choices").appendChild(document.createElement("button"));
  const margin = Math.max(choice.length, 4000);
  button.textContent = `At ${spell(choice.at)}, ${choice.text}`;
  button.onclick = () => showRange(choice.at - margin, choice.at + choice.length + margin);
}

const { result } = run;
document.title = `${result.scenario} - weft`;
element("title").textContent = result.scenario;
element("verdict").textContent = result.failure?.kind ?? result.status;
element("verdict").className = result.status === "pass" ? "" : "fail";
element("facts").textContent = `seed ${result.seed}, digest ${result.digest}, ` +
  `${count < run.eventCount ? `the first ${count} of ` : ""}${run.eventCount} events`;
element("message").textContent = result.failure?.message ?? result.message ?? "";
element("output").textContent = result.output ?? "";
filterLanes();
draw();
