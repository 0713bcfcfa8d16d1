// A run's steps and objects, and a view of them.

/** These give a run its shape, so no filter hides them. */
const LANDMARKS = new Set(["Milestone", "Departure", "Life", "Failure"]);
/** A watch event that takes this long is late. */
const LATE_MILLIS = 100;
const CHATTER = new Set(["Read", "Reply"]);
/** These are compared with the run beside. */
const DEEDS = new Set(["Write", "Call", "Refusal", "Cluster", "Script", "Milestone", "Life"]);

/** Applies a delta: `[value]` replaces, `[]` removes, and an object holds the deltas of its parts. */
function patched(value, delta) {
  if (Array.isArray(delta)) return delta[0];
  const copy = Array.isArray(value) ? [...value] : Object.assign(Object.create(null), value);
  for (const [key, inner] of Object.entries(delta)) {
    copy[key] = patched(copy[key], inner);
    if (copy[key] === undefined) delete copy[key];
  }
  return copy;
}

class Biography {
  #values = [];

  constructor({ name, versions }) {
    Object.assign(this, { name, versions });
    this.isFurniture = versions.length === 1 && versions[0].step === 0;
  }

  indexAt(step) {
    return lastWhere(this.versions, (version) => version.step <= step);
  }

  existsAt(index) {
    return index >= 0 && this.versions[index].delta[0] !== null;
  }

  /** Null where the object does not exist. */
  value(index) {
    while (this.#values.length <= index) {
      this.#values.push(patched(this.#values.at(-1), this.versions[this.#values.length].delta));
    }
    return this.#values[index] ?? null;
  }
}

class Run {
  constructor(heading, { lines, objects }) {
    Object.assign(this, heading, { lines });
    for (const line of lines) {
      [line.kind, line.detail] =
        typeof line.role === "string" ? [line.role] : Object.entries(line.role)[0];
      if (line.kind === "Event") line.lag = line.at - line.detail;
    }
    heading.failures.forEach((failure) => this.#insert(failure));
    if (!lines.length)
      lines.push({
        step: 0,
        at: 0,
        actor: "scenario",
        kind: "Milestone",
        text: "left no trace",
        objects: [],
      });
    lines.forEach((line, index) => (line.index = index));
    this.objects = objects.map((object) => new Biography(object));
    this.objects.sort((a, b) => a.isFurniture - b.isFurniture || (a.name < b.name ? -1 : 1));
    this.named = new Map(this.objects.map((object) => [object.name, object]));
    this.reconciles = this.#findReconciles();
    this.deeds = this.#nameDeeds();
  }

  #insert(failure) {
    const index = lastWhere(this.lines, (line) => line.step <= failure.step);
    const { step, at, objects, check } = failure;
    this.lines.splice(index + 1, 0, {
      step,
      at,
      objects,
      failure,
      actor: "scenario",
      kind: "Failure",
      text: `"${check}" fails`,
    });
  }

  /** Gives each line its `span`. Spans that overlap get different `level`s. */
  #findReconciles() {
    const [all, byActor] = [[], new Map()];
    for (const line of this.lines) {
      const open = byActor.get(line.actor) ?? byActor.set(line.actor, new Map()).get(line.actor);
      if (line.kind === "ReconcileBegan") {
        const level =
          [0, 1].find((level) => ![...open.values()].some((span) => span.level === level)) ?? 2;
        all.push({ first: line, last: this.lines.at(-1), level });
        open.set(line.reconcile, all.at(-1));
      }
      line.span = open.get(line.reconcile);
      for (const number of line.kind === "Life"
        ? [...open.keys()]
        : line.kind === "ReconcileEnded"
          ? [line.reconcile]
          : []) {
        if (open.has(number)) open.get(number).last = line;
        open.delete(number);
      }
    }
    return all;
  }

  /** Names each deed by what it says and how often that was said before, less times and uids. */
  #nameDeeds() {
    const [deeds, counts] = [new Map(), new Map()];
    for (const line of this.lines.filter((line) => DEEDS.has(line.kind))) {
      const said = `${line.actor} ${line.text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z|[\da-f-]{36}| \(\+\d+\)$/g, "")}`;
      counts.set(said, (counts.get(said) ?? 0) + 1);
      deeds.set((line.deed = `${counts.get(said)} ${said}`), line);
    }
    return deeds;
  }

  /** The line of a step, and not of the notes that follow it. */
  lineOf(step) {
    return this.lines[lastWhere(this.lines, (line) => line.step < step) + 1] ?? this.lines.at(-1);
  }

  /** The line at which this run has come as far as `run` has at `line`. */
  counterpart(run, line) {
    if (line.step === run.lines.at(-1).step) return this.lines.at(-1);
    for (let index = line.index; index >= 0; index--) {
      const twin = this.deeds.get(run.lines[index].deed);
      if (twin) return twin;
    }
    return this.lines[0];
  }

  /** The names that are `text`, or else those that contain it. */
  matching(text, withOwned) {
    const all = [...this.named.keys()];
    const names = new Set(
      this.named.has(text) ? [text] : all.filter((name) => name.includes(text)),
    );
    for (const line of withOwned ? this.lines : []) {
      for (const [name, owner] of line.changes ?? []) if (names.has(owner)) names.add(name);
    }
    return names;
  }
}

/** A run with a cursor and a filter. The lanes have the lines `shown`, and the list those `listed`. */
class Side {
  constructor(run) {
    this.run = run;
    this.line = run.lines.find((line) => line.failure) ?? run.lines.at(-1);
    this.start = 0;
  }

  filter({ text, withOwned, isEvery }) {
    const { lines } = this.run;
    this.names = text ? this.run.matching(text, withOwned) : null;
    const isAbout = (line) =>
      !text || line.objects.some((name) => this.names.has(name) || name === text);
    const spans = new Set(text ? lines.filter(isAbout).map((line) => line.span) : []);
    const isContext = (line) => line.span && spans.has(line.span) && !line.objects.length;
    const isWanted = (line) =>
      line.kind !== "ReconcileEnded" && (isEvery || !CHATTER.has(line.kind));
    this.shown = lines.filter(
      (line) =>
        LANDMARKS.has(line.kind) ||
        line === lines.at(-1) ||
        (isWanted(line) && (isAbout(line) || isContext(line))),
    );
    const isRoutine = (line) => line.kind === "ReconcileBegan" || line.lag < LATE_MILLIS;
    this.listed = this.shown.filter((line) => isEvery || !isRoutine(line) || line === lines.at(-1));
    this.spans = this.run.reconciles.filter((span) => !text || spans.has(span));
    this.actors = [
      ...new Set([
        "scenario",
        ...this.spans.map((span) => span.first.actor),
        ...this.shown.map((line) => line.actor),
      ]),
    ];
  }

  /** Where a line is among those shown. A hidden one is between two. */
  place(line = this.line) {
    const index = lastWhere(this.shown, (shown) => shown.index <= line.index);
    return this.shown[index] === line ? index : index + 0.5;
  }

  /** The index in `listed` of the cursor, or of the last line before it. */
  row() {
    return lastWhere(this.listed, (line) => line.index <= this.line.index);
  }

  at(place) {
    return this.shown[clamp(Math.round(place), 0, this.shown.length - 1)];
  }
}
