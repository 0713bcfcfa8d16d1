// What the tests in timeline.rs do to a page, as a user would.

const all = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
const text = (selector) => all(selector)[0];

function set(selector, value) {
  const input = document.querySelector(selector);
  input[input.type === "checkbox" ? "checked" : "value"] = value;
  for (const event of ["input", "change"]) input.dispatchEvent(new Event(event));
}

function press(key) {
  const before = text("#position");
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  if (text("#position") === before) throw new Error(`${key} does nothing at ${before}`);
}

/** Whether the lanes have the colour of this kind of line anywhere. */
function isPainted(kind) {
  const canvas = document.querySelector("#lanes canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const colour = getComputedStyle(canvas)
    .getPropertyValue(`--${kind}`)
    .match(/\w\w/g)
    .map((part) => parseInt(part, 16));
  return data.some(
    (_, at) => at % 4 === 0 && colour.every((part, index) => Math.abs(data[at + index] - part) < 4),
  );
}

/** Leaves nothing in the body but the result, as JSON. */
function answer(probe) {
  let result;
  try {
    result = probe();
  } catch (error) {
    result = error.stack;
  }
  document.body.textContent = JSON.stringify(result);
}
