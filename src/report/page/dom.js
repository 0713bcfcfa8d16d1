// Small tools. The scripts of this folder are joined into one module, this one first.

const $ = (selector) => document.querySelector(selector);

/** Strings among the children become text nodes, so nothing from a run is ever read as markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const link = (text, onclick) => Object.assign(element("button", "link", text), { onclick });

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** The index of the last item for which `holds` is true, or -1. It must be true of a prefix. */
function lastWhere(items, holds) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function duration(millis) {
  if (millis < 1000) return `${millis}ms`;
  if (millis < 60_000) return `${+(millis / 1000).toFixed(millis < 10_000 ? 2 : 1)}s`;
  const [seconds, minutes] = [Math.floor(millis / 1000), Math.floor(millis / 60_000)];
  return minutes < 60
    ? `${minutes}m${seconds % 60}s`
    : `${Math.floor(minutes / 60)}h${minutes % 60}m`;
}

/** Clears a canvas, and returns a pen that draws on it in CSS pixels. */
function penFor(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}

/** A list of which only the rows in sight exist. */
class List {
  static ROW = 21;
  items = [];

  constructor(box, render, choose) {
    Object.assign(this, { box, render, sheet: box.appendChild(element("div", "")) });
    box.onscroll = () => this.draw();
    box.onclick = ({ clientY }) => {
      const item =
        this.items[Math.floor((clientY - this.sheet.getBoundingClientRect().top) / List.ROW)];
      if (item) choose(item);
    };
  }

  /** Scrolls to the item at `index`, if there is one and it is out of sight. */
  show(items, index) {
    this.items = items;
    this.sheet.style.height = `${items.length * List.ROW}px`;
    const [top, { scrollTop, clientHeight }] = [index * List.ROW, this.box];
    if (index >= 0 && (top < scrollTop || top + List.ROW > scrollTop + clientHeight)) {
      this.box.scrollTop = top - clientHeight * 0.6;
    }
    this.draw();
  }

  draw() {
    const first = Math.floor(this.box.scrollTop / List.ROW);
    const inSight = this.items.slice(first, first + this.box.clientHeight / List.ROW + 2);
    this.sheet.replaceChildren(
      ...inSight.map((item, offset) => {
        const row = this.render(item);
        row.style.top = `${(first + offset) * List.ROW}px`;
        row.title = [...row.childNodes].map((part) => part.textContent).join(" ");
        return row;
      }),
    );
  }
}
