// Objects as YAML, and the lines in which two versions differ.

const CONTEXT_LINES = 1;
const ROWS_MAX = 4000;
/** Past this many pairs of lines, a changed stretch is shown as replaced whole. */
const PAIRS_MAX = 4e6;

function scalar(value) {
  const isBare =
    typeof value === "string" &&
    /^[a-z][\w./@#:-]*$/i.test(value) &&
    !/^(true|false|null|yes|no|on|off|y|n)$|:$/i.test(value);
  return isBare ? value : JSON.stringify(value);
}

function yaml(value, indent = "") {
  const isList = Array.isArray(value);
  return (isList ? [...value.keys()] : Object.keys(value).sort()).flatMap((key) => {
    const [inner, head] = [value[key], indent + (isList ? "-" : `${scalar(key)}:`)];
    if (typeof inner === "string" && inner.includes("\n")) {
      return [
        `${head} |`,
        ...inner
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => `${indent}  ${line}`),
      ];
    }
    if (!inner || typeof inner !== "object" || !Object.keys(inner).length)
      return `${head} ${scalar(inner)}`;
    const lines = yaml(inner, `${indent}  `);
    return isList ? [`${head} ${lines[0].trimStart()}`, ...lines.slice(1)] : [head, ...lines];
  });
}

/** Rows of `[sign, text]`, by the longest common subsequence. */
function compare(old, next) {
  let [head, tail] = [0, 0];
  const shorter = Math.min(old.length, next.length);
  while (head < shorter && old[head] === next[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  const [a, b] = [old, next].map((lines) => lines.slice(head, lines.length - tail));
  const width = b.length + 1;
  const common = a.length * b.length <= PAIRS_MAX ? new Uint16Array((a.length + 1) * width) : null;
  for (let i = common ? a.length - 1 : -1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] =
        a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const rows = old.slice(0, head).map((text) => ["", text]);
  for (let [i, j] = [0, 0]; i < a.length || j < b.length;) {
    const removes =
      i < a.length &&
      (j === b.length || !common || common[(i + 1) * width + j] >= common[i * width + j + 1]);
    const sign = a[i] === b[j] ? "" : removes ? "removed" : "added";
    rows.push([sign, sign === "added" ? b[j] : a[i]]);
    if (sign !== "added") i++;
    if (sign !== "removed") j++;
  }
  return rows.concat(old.slice(old.length - tail).map((text) => ["", text]));
}

/** Keeps the changed rows, their neighbours, and the keys above them. */
function folded(rows) {
  const kept = [];
  for (let [index, depth] = [rows.length - 1, 0]; index >= 0; index--) {
    const own = rows[index][1].search(/\S|$/);
    const isNear = rows
      .slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1)
      .some(([sign]) => sign);
    if (isNear || own < depth) {
      kept.push(rows[index]);
      depth = own;
    } else if (kept.at(-1)?.[0] !== "faint") kept.push(["faint", "⋯"]);
  }
  return kept.reverse();
}

function diffElements(old, next, isWhole) {
  const isWanted = (line) => isWhole || !line.startsWith("  resourceVersion: ");
  const all = compare(...[old, next].map((value) => (value ? yaml(value).filter(isWanted) : [])));
  if (!isWhole && !all.some(([sign]) => sign)) return [element("div", "faint", "No difference.")];
  const rows = isWhole ? all : folded(all);
  if (rows.length > ROWS_MAX)
    rows.splice(ROWS_MAX, Infinity, ["faint", `and ${rows.length - ROWS_MAX} more lines`]);
  return rows.map(([sign, text]) => element("div", sign, text));
}
