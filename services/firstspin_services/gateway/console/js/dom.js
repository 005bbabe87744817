// Builds the page from nodes. A string always becomes text, never markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** `h("li.row", { title, onclick }, ...children)`. False and null are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const isDrawn = ["svg", "path", "use"].includes(tag);
  const node = isDrawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes).filter(([, each]) => isShown(each))) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, content);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isShown));
  return node;
}

const isShown = (value) => value !== false && value != null;

export const icon = (name) => h("svg.icon", { "aria-hidden": "true" }, h("use", { href: `#icon-${name}` }));

/** A name that someone else chose: its writing direction must not spill into the sentence. */
export const named = (name) => h("bdi", name);

export function image(blob) {
  const src = URL.createObjectURL(blob);
  const release = () => URL.revokeObjectURL(src);
  const picture = h("img", { src, alt: "", draggable: "false", onload: release, onerror: release });
  picture.addEventListener("error", () => picture.remove()); // few browsers can show HEIC
  return picture;
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

let toastTimer;

export function toast(...message) {
  fill(byId("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), 5000);
}

/** A click handler that leaves out the second half of a double click. */
export const singlePress = (handle) => (event) => event.detail < 2 && handle(event);
