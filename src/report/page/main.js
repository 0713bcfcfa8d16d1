// The page's state, and what changes it.

/** How many lines the lanes show at first. */
const SPAN_FIRST = 240;
const SUGGESTIONS_MAX = 500;

const [headingScript, ...bodyScripts] = document.querySelectorAll(
  'script[type="application/json"]',
);
const headings = JSON.parse(headingScript.textContent);
const runs = [];
const runAt = (index) =>
  (runs[index] ??= new Run(headings[index], JSON.parse(bodyScripts[index].textContent)));

/** The run, and the one beside it if any. The cursor of the `focus` leads the other's. */
let sides = [];
let focus, bands, span;
/** The name of the object that the last pane shows. */
let chosen;

const otherOf = (side) => sides.find((other) => other !== side);
const panes = [$("#steps"), $("#other")];
const stepLists = panes.map(
  (pane, index) =>
    new List(
      pane.querySelector(".list"),
      (line) => stepRow(line, sides[index], otherOf(sides[index])),
      (line) => go(line, sides[index]),
    ),
);
const objectList = new List(
  $("#objects .list"),
  (row) => objectRow(row, chosen),
  (row) => pick(row.object.name),
);

/** The case and variant. */
const tagsOf = (title) => title.replace(/.*\[|\]$/g, "");

/** `title` is left out where it is the same as that of the run `beside`. */
function describe({ title, label, failures, doubt }, beside) {
  const checks = failures.map(({ check }) => `"${check}"`).join(", ");
  const prefix = title === beside?.title ? "" : `${beside ? tagsOf(title) : title}, `;
  return `${prefix}${label}: ${checks ? `fails ${checks}` : doubt ? "no verdict" : "passes"}`;
}

/** A run stands beside its calm run, or a calm one that fails beside a variant that passes. */
function open(index, step) {
  const heading = headings[index];
  const peers = [...headings.keys()].filter(
    (peer) => peer !== index && headings[peer].scenario === heading.scenario,
  );
  const passing = heading.failures.length
    ? peers.findLast((peer) => !headings[peer].failures.length)
    : undefined;
  $("#run").value = index;
  $("#beside").replaceChildren(
    new Option("nothing", ""),
    ...peers.map((peer) => new Option(describe(headings[peer], heading), peer)),
  );
  $("#beside").value = heading.calm ?? passing ?? "";
  const { objects, lines } = runAt(index);
  $("#names").replaceChildren(
    ...objects.slice(0, SUGGESTIONS_MAX).map(({ name }) => new Option(name)),
  );
  $("#verdict").replaceChildren(...verdictElements(runAt(index), (line) => go(line, sides[0])));
  document.title = describe(heading);
  sides = [new Side(runAt(index))];
  if (step) sides[0].line = runAt(index).lineOf(+step);
  chosen = lines.findLast((line) => line.kind === "Write" && line.changes)?.changes[0][0];
  standBeside();
  // A failure that names no object, as a comparison does, may be about one that only the other run has.
  const { failure } = sides[0].line;
  const named = sides[1]?.run.objects.filter(
    ({ name }) => !failure?.objects.length && failure?.message.includes(name),
  );
  if (named?.length) pick(named.at(-1).name);
}

function standBeside() {
  sides = [sides[0], ...($("#beside").value ? [new Side(runAt($("#beside").value))] : [])];
  const areVariants = sides[1] && sides[0].run.title !== sides[1].run.title;
  for (const side of sides)
    side.name = areVariants ? `${tagsOf(side.run.title)}, ${side.run.label}` : side.run.label;
  panes[1].hidden = $('#mode [value="other"]').disabled = !sides[1];
  if (!sides[1] && $("#mode").value === "other") $("#mode").value = "change";
  focus = sides[0];
  filter();
}

function filter() {
  const text = $("#filter").value.trim();
  for (const side of sides)
    side.filter({ text, withOwned: $("#owned").checked, isEvery: $("#every").checked });
  span = clamp(focus.shown.length, 10, SPAN_FIRST);
  focus.start = clamp(focus.place() - span * 0.8, 0, Math.max(0, focus.shown.length - span));
  go(focus.line, focus, focus.run.named.has(text) ? text : undefined);
}

/** Moves the cursor. The last pane follows to `name`, or to what the line is about. */
function go(
  line,
  side = focus,
  name = line.objects.find((name) => sides.some(({ run }) => run.named.has(name))),
) {
  [focus, side.line, chosen] = [side, line, name ?? chosen];
  const [place, other] = [side.place(), otherOf(side)];
  if (place < side.start || place > side.start + span) side.start = place - span / 2;
  if (other) other.line = other.run.counterpart(side.run, line);
  drawCanvases();
  drawPanes();
}

function pick(name) {
  chosen = name;
  drawPanes();
}

/** The line of the chosen object's change before or after the cursor. */
function neighbour(direction) {
  const versions = focus.run.named.get(chosen)?.versions ?? [];
  const index = lastWhere(versions, ({ step }) => step < focus.line.step + (direction > 0));
  const version = versions[index + (direction > 0)];
  return version && focus.run.lineOf(version.step);
}

function drawCanvases() {
  const other = otherOf(focus);
  focus.start = clamp(focus.start, -span / 2, focus.shown.length - span / 2);
  if (other) other.start = other.place() - (focus.place() - focus.start);
  bands = drawLanes($("#lanes canvas"), sides, span);
  drawTrack($("#track canvas"), focus, span);
}

function drawPanes() {
  const { line, run, shown } = focus;
  Object.assign($("#slider"), { max: shown.length - 1, value: Math.floor(focus.place()) });
  $("#position").value = `step ${line.step} of ${run.lines.at(-1).step}, ${duration(line.at)} in`;
  sides.forEach((side, index) => {
    panes[index].classList.toggle("focused", side === focus && sides.length > 1);
    panes[index].firstChild.replaceChildren(
      side.name,
      element("span", "faint", sides[1] ? "marked where the other run differs" : ""),
    );
    stepLists[index].show(side.listed, Math.max(0, side.row()));
  });
  const rows = objectsAt(focus);
  const count = rows.filter((row) => row.exists).length;
  $("#objects h2").replaceChildren(
    count === 1 ? "1 object" : `${count} objects`,
    element("span", "faint", `after step ${line.step}`),
  );
  objectList.show(
    rows,
    rows.findIndex((row) => row.object.name === chosen),
  );
  $("#line").replaceChildren(...lineElements(focus, go, pick));
  $("#subject").textContent = chosen;
  $("#diff").replaceChildren(...objectElements(chosen, focus, otherOf(focus), $("#mode").value));
  [$("#older").disabled, $("#newer").disabled] = [!neighbour(-1), !neighbour(1)];
}

/** Keeps the place `pivot` where it is on the screen, until the whole run fits. */
function zoom(factor, pivot = focus.place()) {
  const next = clamp(
    span * factor,
    10,
    Math.max(10, ...sides.map((side) => side.shown.length)) * 1.1,
  );
  focus.start = pivot - ((pivot - focus.start) * next) / span;
  const room = next - focus.shown.length;
  if (room >= 0) focus.start = clamp(focus.start, -room, 0);
  span = next;
  drawCanvases();
}

function listenToLanes(canvas) {
  const bandAt = ({ offsetY }) => bands.find((band) => offsetY <= band.bottom) ?? bands.at(-1);
  let drag;
  canvas.onwheel = (event) => {
    // Over the actors' names, the wheel scrolls the lanes.
    if (event.offsetX < GUTTER) return;
    event.preventDefault();
    focus.start += event.deltaX / bands[0].scale;
    zoom(Math.exp(event.deltaY / 400), bands[sides.indexOf(focus)].placeAt(event.offsetX));
  };
  canvas.onpointerdown = (event) => (drag = { x: event.clientX, start: focus.start });
  canvas.onpointermove = (event) => {
    const isDrag = event.buttons && drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3);
    $("#tip").hidden = isDrag || event.offsetX < GUTTER;
    if (isDrag) {
      focus.start = drag.start - (event.clientX - drag.x) / bands[0].scale;
      return drawCanvases();
    }
    const { step, actor, text } = bandAt(event).lineAt(event.offsetX, event.offsetY);
    $("#tip").textContent = `${step} ${actor} ${text.slice(0, 300)}`;
    Object.assign($("#tip").style, {
      left: `${Math.min(event.clientX + 12, innerWidth - 490)}px`,
      top: `${event.clientY + 16}px`,
    });
  };
  canvas.onpointerleave = () => ($("#tip").hidden = true);
  canvas.onclick = (event) => {
    if (!drag?.moved && event.offsetX >= GUTTER)
      go(bandAt(event).lineAt(event.offsetX, event.offsetY), bandAt(event).side);
  };
}

const back = () => go(focus.listed.findLast((line) => line.index < focus.line.index) ?? focus.line);
const forth = () => go(focus.listed[focus.row() + 1] ?? focus.line);
const older = () => neighbour(-1) && go(neighbour(-1), focus, chosen);
const newer = () => neighbour(1) && go(neighbour(1), focus, chosen);
const [wider, closer] = [() => zoom(2), () => zoom(0.5)];
const KEYS = {
  ArrowLeft: back,
  ArrowUp: back,
  ArrowRight: forth,
  ArrowDown: forth,
  "[": older,
  "]": newer,
  "-": wider,
  "+": closer,
  "=": closer,
  Home: () => go(focus.at(0)),
  End: () => go(focus.at(Infinity)),
  f: () => $("#verdict button")?.click(),
  "/": () => $("#filter").focus(),
};

function start() {
  for (const [id, action] of Object.entries({ back, forth, older, newer, wider, closer }))
    $(`#${id}`).onclick = action;
  for (const input of ["#filter", "#owned", "#every"]) $(input).oninput = filter;
  $("#run").onchange = ({ target }) => open(+target.value);
  $("#beside").onchange = standBeside;
  $("#mode").onchange = drawPanes;
  $("#slider").oninput = ({ target }) => go(focus.at(+target.value));
  listenToLanes($("#lanes canvas"));
  onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () =>
    go(focus.line, focus, chosen);
  onkeydown = (event) => {
    const isTyping =
      event.target.matches?.("select, [type=search]") ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey;
    if (isTyping || !KEYS[event.key]) return;
    event.preventDefault();
    KEYS[event.key]();
  };
  $("#run").replaceChildren(
    ...headings.map((heading, index) => new Option(describe(heading), index)),
  );
  const asked = new URLSearchParams(location.hash.slice(1));
  const worst = [(it) => it.surprise, (it) => it.failures.length, () => true].map((is) =>
    headings.findIndex(is),
  );
  open(
    headings[asked.get("run")] ? +asked.get("run") : worst.find((index) => index >= 0),
    asked.get("step"),
  );
}

start();
