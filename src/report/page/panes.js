// What the panes say of steps and objects.

/** `other` is the side beside, if there is one. */
function stepRow(line, side, other) {
  const isUnmatched = other && line.deed && !other.run.deeds.has(line.deed);
  const isCurrent = line === side.listed[side.row()];
  const late = line.lag >= LATE_MILLIS ? `, ${duration(line.lag)} late` : "";
  return element(
    "div",
    `row ${line.kind} ${isUnmatched ? "unmatched" : ""} ${isCurrent ? "current" : ""}`,
    element("span", "step", line.step),
    element("span", "actor", line.actor),
    line.text + late,
  );
}

/** The objects that exist at the cursor, and those that its step removed. */
function objectsAt({ run, names, line }) {
  const rows = [];
  for (const object of run.objects) {
    const index = !names || names.has(object.name) ? object.indexAt(line.step) : -1;
    const [version, exists] = [object.versions[index], object.existsAt(index)];
    const isChanged = line.step > 0 && version?.step === line.step && line.changes !== undefined;
    if (exists || isChanged) rows.push({ object, version, exists, isChanged });
  }
  return rows;
}

function objectRow({ object, version, exists, isChanged }, chosen) {
  const classes = [
    isChanged && "changed",
    !exists && "gone",
    object.name === chosen && "current",
    object.isFurniture && "faint",
  ];
  return element(
    "div",
    `row ${classes.filter(Boolean).join(" ")}`,
    object.name,
    element("span", "faint", version.health),
  );
}

function verdictElements(run, go) {
  const failures = run.lines
    .filter((line) => line.failure)
    .map((line) => {
      const { check, message, when } = line.failure;
      const fault = run.lines.find((line) => line.kind === "Departure") ?? line;
      const cause = when.length ? link(`when ${when.join("; ")}`, () => go(fault)) : message;
      return element(
        "div",
        "Failure",
        element(
          "b",
          "",
          link(`"${check}" fails at step ${line.step}`, () => go(line)),
        ),
        cause,
      );
    });
  if (failures.length) return failures;
  const { step, at } = run.lines.at(-1);
  return [
    run.doubt
      ? element("div", "Departure", element("b", "", "Cannot be judged"), run.doubt)
      : element(
          "div",
          "passes",
          element("b", "", "Passes"),
          `${step} steps in ${duration(at)} of virtual time`,
        ),
  ];
}

/** All that is known of a line. `go` moves the cursor, and `pick` shows an object. */
function lineElements({ run, line }, go, pick) {
  const step = (target) => link(`step ${target.step}`, () => go(target));
  const parts = [element("p", line.kind, element("b", "", line.actor), " ", line.text)];
  const add = (className, ...children) => parts.push(element("p", className, ...children));
  if (line.failure) {
    add("code", line.failure.message.replace(/\s&& /g, "\n  && "));
    for (const [name, value] of line.failure.values)
      add("code", element("span", "faint", `${name} = `), value);
  }
  if (line.kind === "Event" && line.cause) {
    const source = run.lineOf(line.cause);
    add(
      "faint",
      `${source.actor} wrote this at `,
      step(source),
      `. It was ${duration(line.lag)} on its way.`,
    );
  }
  if (line.span) {
    const { first, last } = line.span;
    add(
      "faint",
      "The reconcile from ",
      step(first),
      " to ",
      step(last),
      line === first ? "." : ` ${first.text}.`,
    );
  }
  for (const { object, believed, stored } of line.beliefs ?? []) {
    add(
      "Departure",
      element("b", "", "A watch was behind"),
      " on ",
      link(object, () => pick(object)),
    );
    add("code", `believed: ${believed}\n  stored: ${stored}`);
  }
  const others = line.objects.filter((name) => run.named.has(name)).slice(0, 20);
  if (others.length > 1) add("", ...others.flatMap((name) => [link(name, () => pick(name)), "  "]));
  return parts;
}

/** The object at the cursor, as `mode` says. */
function objectElements(name, side, other, mode) {
  const at = ({ run, line }) => {
    const object = run.named.get(name);
    return { object, index: object?.indexAt(line.step) ?? -1 };
  };
  const { object, index } = at(side);
  const value = object?.value(index) ?? null;
  const caption = (text) => element("div", "caption", text);
  if (other && (mode === "other" || (!object && other.run.named.has(name)))) {
    const there = at(other);
    return [
      caption(`From ${other.name} to ${side.name}`),
      ...diffElements(there.object?.value(there.index), value, false),
    ];
  }
  if (index < 0)
    return [caption(name ? "It does not exist at this step." : "Choose a step or an object.")];
  const { step } = object.versions[index];
  if (!step) return [caption("There from the start"), ...diffElements(value, value, true)];
  const old = object.value(index - 1);
  const deed = `${!old ? "Created" : value ? "Changed" : "Removed"} at step ${step} by ${side.run.lineOf(step).actor}`;
  return [caption(deed), ...diffElements(old, value, mode === "whole")];
}
