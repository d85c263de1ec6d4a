// The admin page's lists of ratings and of the audit record, newest first.
import { download, get } from "./admin-api.js";
import { byId, called, el, onClick, showList, who } from "./admin-dom.js";

/**
 * @typedef {{ time: string, id: string, person: string, name: string? }} Row
 * @typedef {Row & { rating: string, comment: string, question: string, answer: string }} Rating
 * @typedef {Row & { event: string, tool: string, arguments: unknown, outcome: string, decidedBy: string? }} Call
 */

/** @type {Record<string, string>} */
const TONES = { completed: ".good", allowed: ".good", allowed_always: ".good", failed: ".bad", refused: ".bad", denied: ".bad", waiting: ".warn" };

/**
 * Gives a function that shows the newest rows. Unless it is told to reset, it leaves a list that was paged as it is.
 * @template {Row} T
 * @param {string} name
 * @param {(row: T) => HTMLElement} draw
 */
function record(name, draw) {
  /** @type {T[]} */
  let rows = [];
  let isPaged = false;
  const load = async (/** @type {T[]} */ before) => {
    const last = before.at(-1);
    const page = await get(name, last && { time: last.time, id: last.id });
    [rows, isPaged] = [[...before, ...page.rows], !!last];
    showList(byId(name), rows, draw);
    byId(`older-${name}`).hidden = !page.more;
  };
  onClick(byId(`older-${name}`), () => load(rows));
  onClick(byId(`save-${name}`), () => download(`${name}.jsonl`, `api/${name}`));
  return async (/** @type {boolean} */ reset) => (reset || !isPaged ? load([]) : undefined);
}

/** @param {string} time */
const when = (time) => el("time.muted", new Date(time).toLocaleString(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" }));

/**
 * Spells out characters that are invisible or reorder text.
 * @param {string} text
 */
const visible = (text) => text.replace(/\p{Cf}/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);

/** @param {Rating} rating */
function ratingRow({ time, person, name, rating, comment, question, answer }) {
  const verdict = rating === "up" ? el("span.pill.good", "good") : el("span.pill.bad", "bad");
  const summary = el("summary.row", when(time), who(person, name), el(comment ? "bdi.gist" : "bdi.gist.muted", comment || question), verdict);
  const texts = Object.entries({ Comment: comment, Question: question, Answer: answer }).filter(([, text]) => text);
  return el("li", el("details", summary, ...texts.flatMap(([label, text]) => [el("p.note", label), el("p.text", text)])));
}

/** @param {Call} call */
function callRow({ time, person, name, event, tool, arguments: given, outcome, decidedBy }) {
  const values = given && typeof given === "object" ? Object.values(given) : [given ?? ""];
  const gist = values.map((value) => (typeof value === "string" ? value : JSON.stringify(value))).join(" · ");
  const what = el("span.gist", event !== "tool" && el("span.muted", `${event} `), el("code", visible(tool)), " ", el("code.muted", visible(gist)));
  const summary = el("summary.row", when(time), who(person, name), what, el(`span.pill${TONES[outcome] ?? ""}`, outcome.replace("_", " ")));
  const about = el("p.note", `${time} · ${person}`, decidedBy && ` · by ${called(decidedBy)}`);
  const whole = given === null ? "" : typeof given === "string" ? given : JSON.stringify(given, null, 2);
  return el("li", el("details", summary, about, whole && el("pre.text", visible(whole))));
}

export const records = [record("feedback", ratingRow), record("audit", callRow)];
