// What the parts of the admin page are built with. Text only ever becomes a text node.

const TOAST_MS = 8000;

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {string} name A tag, then any classes, such as `p.pill.good`.
 * @param {...Child} children
 */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.map((child) => child || ""));
  return element;
}

/**
 * @param {string} name
 * @param {string} label
 * @param {() => Promise<unknown> | void} act
 */
export function button(name, label, act) {
  return onClick(el(name, label), act);
}

/**
 * The button is off while `act` runs, and a failure is shown.
 * @param {HTMLElement} element
 * @param {() => Promise<unknown> | void} act
 */
export function onClick(element, act) {
  element.onclick = async () => {
    if (element.ariaDisabled === "true") return;
    element.ariaDisabled = "true";
    await Promise.resolve(act()).catch(complain);
    element.ariaDisabled = null;
  };
  return element;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Shows `items`. The row of one that has not changed stays in place, with its focus and selection.
 * @template T
 * @param {HTMLElement} list
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 */
export function showList(list, items, draw) {
  const keys = items.map((item) => JSON.stringify(item));
  const held = new Map([...list.children].map((row) => [drawnFrom.get(row), row]));
  const rows = items.map((item, index) => held.get(keys[index]) ?? draw(item));
  const wanted = new Set(rows);
  [...list.children].filter((row) => !wanted.has(row)).forEach((row) => row.remove());
  let next = list.firstElementChild;
  rows.forEach((row, index) => {
    drawnFrom.set(row, keys[index]);
    if (row === next) next = row.nextElementSibling;
    else list.insertBefore(row, next);
  });
}

let toastTimer = 0;

/** @param {string} text */
export function say(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
}

/** @param {unknown} error */
export const complain = (error) => say(error instanceof Error ? error.message : String(error));

/**
 * What to call someone.
 * @param {string} id
 * @param {string | null} [name]
 */
export const called = (id, name) => name || id.replace(/^visitor:(.{6}).*/, "Visitor $1").replace(/^user:/, "");

/**
 * People choose their own names, so the id is a hover away.
 * @param {string} id
 * @param {string | null} [name]
 */
export const who = (id, name) => Object.assign(el("bdi.who", called(id, name)), { title: id });

/** @param {number} count */
export const number = (count) => count.toLocaleString("en", { notation: count < 1e5 ? "standard" : "compact" });

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
