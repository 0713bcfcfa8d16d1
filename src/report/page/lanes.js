// The canvas: a band for each run, and in it a lane for each actor.

const [GUTTER, MARGIN, AXIS, LANE] = [150, 18, 22, 23];
/** Idle time from which a gap is marked. */
const GAP_MILLIS = 1000;
/** With fewer pixels to a step than this, prompt deliveries get no curve. */
const CURVE_PIXELS = 3;

/** The glyph and colour of each kind of line. Any other kind is a plain dot. */
const MARKS = {
  Script: ["◆", "Script"],
  Milestone: ["◇", "Script"],
  Write: ["●", "Write"],
  Call: ["◉", "Write"],
  Cluster: ["●", "Cluster"],
  Event: ["▾", "Event"],
  Refusal: ["✕", "Refusal"],
  Departure: ["⚑", "Departure"],
  Failure: ["✖", "Refusal"],
  Life: ["■", "Life"],
  Read: ["○", "faint"],
  Reply: ["·", "faint"],
  Log: ["≡", "faint"],
  ReconcileBegan: ["", "faint"],
};

function palette() {
  const style = getComputedStyle(document.body);
  const known = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
}

/** Where one side's things are on the canvas, when `span` lines fit across it. */
class Band {
  constructor(side, top, width, span) {
    Object.assign(this, { side, top, width, span });
    this.scale = (width - GUTTER - 2 * MARGIN) / span;
    this.bottom = top + AXIS + side.actors.length * LANE + 4;
    this.lanes = new Map(
      side.actors.map((actor, index) => [actor, top + AXIS + (index + 0.5) * LANE]),
    );
  }

  x(place) {
    return GUTTER + MARGIN + (place - this.side.start) * this.scale;
  }

  placeAt(x) {
    return this.side.start + (x - GUTTER - MARGIN) / this.scale;
  }

  /** Calls `visit` with each line in sight, its x, and the line before. */
  each(visit) {
    const { shown } = this.side;
    const last = Math.min(shown.length - 1, this.placeAt(this.width));
    for (let place = Math.max(0, Math.ceil(this.placeAt(GUTTER))); place <= last; place++) {
      visit(shown[place], this.x(place), shown[place - 1]);
    }
  }

  /** The line nearest to a point, in that lane if one is close. */
  lineAt(x, y) {
    let [best, distance] = [this.side.at(this.placeAt(x)), 12];
    this.each((line, lineX) => {
      const isNearer =
        Math.abs(this.lanes.get(line.actor) - y) <= LANE / 2 && Math.abs(lineX - x) < distance;
      if (isNearer) [best, distance] = [line, Math.abs(lineX - x)];
    });
    return best;
  }

  draw(pen, colour) {
    Object.assign(this, { pen, colour });
    this.#box("shade", 0, this.top, this.width, AXIS);
    for (const y of this.lanes.values()) this.#box("rule", GUTTER, y, this.width, 0.5);
    this.#axis();
    this.#reconciles();
    this.#deliveries();
    this.#marks();
    this.#box(
      "Write",
      this.x(this.side.place()) - 5,
      this.top + AXIS,
      10,
      this.bottom - this.top - AXIS,
      0.13,
    );
    this.#box(
      "Write",
      this.x(this.side.place()) - 0.5,
      this.top + AXIS,
      1,
      this.bottom - this.top - AXIS,
    );
    this.#box("paper", 0, this.top + AXIS, GUTTER, this.bottom - this.top - AXIS);
    this.#box("shade", 0, this.top, GUTTER, AXIS);
    this.#text(
      this.side.run.failures.length ? "Refusal" : "Event",
      this.side.name,
      12,
      this.top + AXIS / 2,
    );
    for (const [actor, y] of this.lanes) this.#text("ink", actor, 12, y);
  }

  #box(colour, x, y, width, height, alpha = 1) {
    Object.assign(this.pen, { fillStyle: this.colour(colour), globalAlpha: alpha });
    this.pen.fillRect(x, y, width, height);
  }

  #text(colour, text, x, y, textAlign = "left") {
    Object.assign(this.pen, { fillStyle: this.colour(colour), globalAlpha: 1, textAlign });
    this.pen.fillText(text, x, y, GUTTER - 16);
  }

  /** Steps are evenly spaced, so idle time is marked where it passes. */
  #axis() {
    let [free, lastGap] = [GUTTER, -Infinity];
    this.each((line, x, before) => {
      const idle = line.at - (before?.at ?? 0);
      const isGap = idle >= GAP_MILLIS && x - lastGap > 8;
      if (isGap)
        this.#box(
          "faint",
          (lastGap = x) - this.scale / 2,
          this.top + AXIS,
          1,
          this.bottom - this.top - AXIS,
          0.3,
        );
      if (free > GUTTER && (x < free + (isGap ? 0 : 50) || (line.step === before.step && !isGap)))
        return;
      const label = `${line.step} · ${duration(line.at)}`;
      const width = this.pen.measureText(label).width;
      if (x + width > this.width - 4) return;
      this.#box("faint", x, this.top + AXIS - 7, 1, 7);
      this.#text("faint", label, x + 4, this.top + AXIS / 2);
      free = x + width + 14;
    });
  }

  #reconciles() {
    const covered = new Map();
    for (const span of this.side.spans) {
      const [from, to] = [span.first, span.last].map((line) => this.x(this.side.place(line)));
      const y = this.lanes.get(span.first.actor) - 7 + span.level * 3;
      if (to < GUTTER || from > this.width || to < covered.get(y)) continue;
      covered.set(y, to + 1);
      this.#box(
        "ReconcileBegan",
        from,
        y,
        Math.max(to - from, 1),
        14 - span.level * 3,
        span === this.side.line.span ? 0.65 : 0.3,
      );
    }
  }

  /** A curve from each write to where a watch delivers it. */
  #deliveries() {
    const { pen, side } = this;
    let [lastLate, free] = [-Infinity, 0];
    this.each((line, x) => {
      if (line.kind !== "Event") return;
      const isLate = line.lag >= LATE_MILLIS && x - lastLate > CURVE_PIXELS;
      if (!isLate && this.scale < CURVE_PIXELS && line !== side.line) return;
      const [source, y] = [side.run.lineOf(line.cause), this.lanes.get(line.actor)];
      const isLive = line.cause > 0 && source.at >= line.detail;
      if (!isLive && !isLate) return;
      const origin = isLive
        ? source
        : side.run.lines[
            Math.max(
              0,
              lastWhere(side.run.lines, (it) => it.at <= line.detail),
            )
          ];
      const [fromX, fromY] = [
        this.x(side.place(origin)),
        (isLive && this.lanes.get(source.actor)) || y,
      ];
      const isStrong = isLate || line === side.line;
      Object.assign(pen, {
        strokeStyle: this.colour(isLate ? "Departure" : "Event"),
        globalAlpha: isStrong ? 0.9 : 0.35,
        lineWidth: isStrong ? 1.5 : 1,
      });
      pen.beginPath();
      pen.moveTo(fromX, fromY);
      pen.quadraticCurveTo((fromX + x) / 2, fromY === y ? y - LANE : Math.min(fromY, y) + 2, x, y);
      pen.stroke();
      if (isLate) lastLate = x;
      if (isLate && x > free) {
        this.#text("Departure", `${duration(line.lag)} late`, x, y - 14, "center");
        free = x + 70;
      }
    });
  }

  #marks() {
    const drawn = new Set();
    this.each((line, x) => {
      const [[glyph, colour], y] = [MARKS[line.kind] ?? ["●", "ink"], this.lanes.get(line.actor)];
      const spot = `${x >> 1} ${y} ${line.kind}`;
      if (drawn.has(spot) || !glyph) return;
      drawn.add(spot);
      const isAlarm = line.kind === "Departure" || line.kind === "Failure";
      if (isAlarm) this.#box(colour, x - 1, this.top + AXIS, 2, this.bottom - this.top - AXIS, 0.6);
      if (this.scale < 2 && !LANDMARKS.has(line.kind))
        this.#box(colour, x - 1, y - (line.kind === "Event" ? 0 : 5), 2, 5);
      else this.#text(colour, glyph, x, y, "center");
    });
  }
}

/** Draws the sides one above the other, and returns their bands. */
function drawLanes(canvas, sides, span) {
  const bands = [];
  for (const side of sides)
    bands.push(new Band(side, bands.at(-1)?.bottom ?? 0, canvas.clientWidth, span));
  canvas.style.height = `${bands.at(-1).bottom}px`;
  const [pen, colour] = [penFor(canvas), palette()];
  for (const band of bands) band.draw(pen, colour);
  return bands;
}

/** The whole run behind the slider: where it writes and fails, and what the lanes show of it. */
function drawTrack(canvas, side, span) {
  const [pen, colour, { clientWidth: width, clientHeight: height }] = [
    penFor(canvas),
    palette(),
    canvas,
  ];
  const x = (place) => 6 + (place * (width - 12)) / Math.max(1, side.shown.length - 1);
  const box = (name, globalAlpha, ...bounds) =>
    Object.assign(pen, { fillStyle: colour(name), globalAlpha }).fillRect(...bounds);
  box("Write", 0.1, x(side.start), 0, x(side.start + span) - x(side.start), height);
  for (const [kind, size] of Object.entries({
    Cluster: 6,
    Write: 10,
    Refusal: 14,
    Script: 18,
    Departure: height,
    Failure: height,
  })) {
    let last = -1;
    side.shown.forEach((line, place) => {
      if (line.kind === kind && x(place) > last + 1)
        box(MARKS[kind][1], 0.8, (last = x(place)) - 1, height - size, 2, size);
    });
  }
  box("ink", 1, x(side.place()) - 1, 0, 2, height);
  box("ink", 1, x(side.place()) - 5, 0, 10, 5);
}
