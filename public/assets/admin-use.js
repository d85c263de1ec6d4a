// The admin page's charts of use, and its list of people.
import { download, get, post } from "./admin-api.js";
import { button, byId, called, complain, counted, el, field, number, onClick, say, showList, who } from "./admin-dom.js";

/**
 * @typedef {[day: number, messages: number, tokens: number]} Day
 * @typedef {{ person: string, name: string?, days: Day[] }} Person
 * @typedef {{ first: number, today: number, days: Day[], active: number, people: Person[], up: number, down: number }} Usage
 */

const DAY_MS = 86_400_000;
/** This many people have a colour of their own in the chart. */
const COLOURED = 5;
/** A search starts after this pause in typing. */
const TYPING_MS = 300;

let [asked, typing] = [0, 0];

/** @param {() => Promise<unknown>} afterErasure */
export function prepareUse(afterErasure) {
  const show = () => showUse().catch(complain);
  byId("measure").oninput = byId("period").oninput = show;
  byId("search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(show, TYPING_MS);
  };
  const dialog = /** @type {HTMLDialogElement} */ (byId("erase"));
  onClick(byId("erase-no"), () => dialog.close());
  onClick(byId("erase-yes"), async () => {
    const wish = { person: byId("erase-id").textContent, keepAudit: field("keep-audit").checked };
    const { conversations, pending } = await (await post("erase", wish).finally(() => dialog.close())).json();
    const rest = pending ? ` The workspace or agent session of ${number(pending)} is still there: see the log.` : "";
    say(`Erased ${counted(conversations, "conversation")}.${rest}`);
    await afterErasure();
  });
}

export async function showUse() {
  const [turn, q] = [++asked, field("search").value.trim()];
  /** @type {Usage} */
  const usage = await get("usage", { days: field("period").value, q });
  if (turn !== asked) return;
  const { first, today, days, active, people, up, down } = usage;
  const measure = Number(field("measure").value);
  const byDay = (/** @type {Day[]} */ used) => {
    const values = Array.from({ length: today - first + 1 }, () => 0);
    for (const day of used) if (day[0] <= today) values[day[0] - first] = day[measure];
    return values;
  };
  const ranked = people.map((person) => ({ ...person, values: byDay(person.days) })).sort((a, b) => sum(b.values) - sum(a.values));

  const series = ranked.slice(0, COLOURED).map(({ person, name, values }, rank) => ({ label: called(person, name), values, rank }));
  const others = byDay(days).map((all, day) => all - sum(series.map(({ values }) => values[day])));
  // A search shows only those whom it finds.
  if (!q) series.push({ label: "Others", values: others, rank: COLOURED });
  byId("chart").replaceChildren(...chart(series.filter(({ values }) => sum(values) > 0), first, others.length));

  byId("totals").textContent = `${number(active)} ${active === 1 ? "person" : "people"} · ${totals(days)}`;
  byId("more-people").textContent = !q && active > people.length ? `the ${people.length} with most messages` : "";
  byId("ratings").textContent = `${number(up)} good and ${number(down)} bad in ${others.length} days`;
  showList(byId("people"), ranked.map((person, rank) => ({ ...person, rank: Math.min(rank, COLOURED) })), personRow);
}

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {Day[]} days */
const totals = (days) => `${counted(sum(days.map((day) => day[1])), "message")} · ${counted(sum(days.map((day) => day[2])), "token")}`;

/** @param {number} day */
const date = (day) => new Date(day * DAY_MS).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

/**
 * @param {number} share Of the full height.
 * @param {number} rank
 */
function bar(share, rank) {
  const element = el(`i.rank-${rank}`);
  element.style.height = `${100 * share}%`;
  return element;
}

/**
 * Stacked columns, one a day.
 * @param {{ label: string, values: number[], rank: number }[]} series
 * @param {number} first
 * @param {number} length
 */
function chart(series, first, length) {
  const heights = Array.from({ length }, (_, day) => sum(series.map(({ values }) => values[day])));
  const half = Math.max(1, ...heights.map((height) => height / 2));
  const step = 10 ** Math.floor(Math.log10(half));
  const top = 2 * Math.ceil(half / step) * step;
  const columns = heights.map((height, day) => {
    const present = series.filter(({ values }) => values[day] > 0);
    const lines = [`${date(first + day)}: ${number(height)}`, ...present.map(({ label, values }) => `${label}: ${number(values[day])}`)];
    const column = el("div", ...present.map(({ values, rank }) => bar(values[day] / top, rank)));
    return Object.assign(column, { title: lines.join("\n"), role: "img", ariaHidden: String(!height) });
  });
  return [
    el("div.scale", ...[top, top / 2, 0].map((mark) => el("span", number(mark)))),
    el("div.columns", ...columns),
    el("div.dates", ...[0, (length - 1) >> 1, length - 1].map((day) => el("span", date(first + day)))),
    el("figcaption", ...series.map(({ label, rank }) => el("span", el(`i.rank-${rank}`), el("bdi", label)))),
  ];
}

/** @param {Person & { values: number[], rank: number }} person */
function personRow({ person, name, days, values, rank }) {
  const peak = Math.max(1, ...values);
  const askToErase = () => {
    [byId("erase-name").textContent, byId("erase-id").textContent] = [called(person, name), person];
    field("keep-audit").checked = false;
    /** @type {HTMLDialogElement} */ (byId("erase")).showModal();
  };
  return el(
    "li.row.person",
    el("span.grow", who(person, name), el("small.muted", totals(days))),
    el("span.spark", ...values.map((value) => bar(value / peak, rank))),
    button("button.export", "Export", () => download(`${called(person, name)}.zip`, "api/admin/export", { person })),
    button("button.erase", "Erase", askToErase),
  );
}
