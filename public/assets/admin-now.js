// The admin page's view of the present: agents, live turns and approvals.
import { post } from "./admin-api.js";
import { button, byId, el, number, showList, who } from "./admin-dom.js";

/**
 * @typedef {{ key: string, name: string, version: string?, model: string?, status: string, code: string?,
 *   cause: string?, tools: string, sandbox: string, notes: string[] }} Agent
 * @typedef {{ conversation: string, turn: number, person: string, name: string?, agent: string,
 *   state: string | { in_line: number }, since: number }} Turn
 * @typedef {{ command?: string, diff?: { path: string, diff: string }, argument?: { name: string, value: string } }} Detail
 * @typedef {{ person: string, approval: { id: string, kind: string, name?: string, details?: Detail[],
 *   byAdmin: boolean, mayRemember: boolean } }} Waiting
 * @typedef {{ version: string, now: number, stopping: boolean, counts: Record<string, number>, agents: Agent[],
 *   turns: Turn[], approvals: Waiting[] }} Status
 */

/** Buttons that have just moved take no click, which may have been meant for what was there before. */
const SETTLE_MS = 600;
/** @type {Record<string, string[]>} */
const HEALTH = { ok: ["good", "Healthy"], degraded: ["warn", "Last turn failed"], starting: ["warn", "Starting"], down: ["bad", "Down"] };
/** @type {Record<string, string>} */
const DIFF_LINES = { "+": "span.added", "-": "span.removed", "@": "span.remark", "\\": "span.remark" };

let [shownApprovals, settling] = ["", 0];

/**
 * @param {Status} status
 * @param {() => Promise<void>} refresh
 */
export function showStatus({ version, now, stopping, counts, agents, turns, approvals }, refresh) {
  byId("version").textContent = version;
  const isWell = agents.every((agent) => agent.status === "ok");
  showState(isWell && !stopping ? "good" : "warn", stopping ? "Stopping" : isWell ? "Healthy" : "Needs attention");
  for (const [name, count] of Object.entries(counts)) byId(`count-${name}`).textContent = number(count);
  document.title = `${counts.approvals ? `(${counts.approvals}) ` : ""}Chat Bridge admin`;
  showList(byId("agents"), agents, (agent) => agentRow(agent, agents.length > 1));

  showList(byId("turns"), turns, (turn) => turnRow(turn, agents.length > 1, refresh));
  byId("turns").querySelectorAll("time").forEach((time, index) => (time.textContent = lasting(now - turns[index].since)));
  byId("more-turns").textContent = more(counts.running + counts.waiting - turns.length);

  const [list, ids] = [byId("approvals"), approvals.map((waiting) => waiting.approval.id).join()];
  showList(list, approvals, (waiting) => approvalRow(waiting, refresh));
  byId("more-approvals").textContent = more(counts.approvals - approvals.length);
  if (ids !== shownApprovals) {
    const hold = (/** @type {boolean} */ held) => list.querySelectorAll("button").forEach((it) => (it.disabled = held));
    hold(true);
    clearTimeout(settling);
    [shownApprovals, settling] = [ids, setTimeout(hold, SETTLE_MS, false)];
  }
}

/**
 * @param {string} tone
 * @param {string} text
 */
export function showState(tone, text) {
  const state = byId("state");
  // A live region speaks each time that it is written.
  if (state.textContent !== text) Object.assign(state, { className: `pill ${tone}`, textContent: text, hidden: false });
}

/** @param {number} count */
const more = (count) => (count > 0 ? `and ${number(count)} more` : "");

/** @param {number} ms */
function lasting(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds < 120 ? `${seconds} s` : `${Math.floor(seconds / 60)} min`;
}

/**
 * @param {Agent} agent
 * @param {boolean} isOneOfSeveral
 */
function agentRow({ key, name, version, model, status, code, cause, tools, sandbox, notes }, isOneOfSeveral) {
  const [tone, health] = HEALTH[status];
  const facts = Object.entries({ Model: model ?? "the agent's own choice", Tools: tools, Sandbox: sandbox });
  return el(
    "li",
    el("p.row", el("b", isOneOfSeveral ? `${key}: ${name}` : name), el("span.muted.grow", version), el(`span.pill.${tone}`, health)),
    code && el("p.problem", el("code", code), cause && ` ${cause}`),
    el("dl.facts", ...facts.map(([label, value]) => el("div", el("dt", label), el("dd", value)))),
    ...notes.map((note) => el("p.note", note)),
  );
}

/**
 * @param {Turn} live
 * @param {boolean} namesAgent
 * @param {() => Promise<void>} refresh
 */
function turnRow({ conversation, turn, person, name, agent, state }, namesAgent, refresh) {
  const tone = state === "working" ? ".good" : state === "quiet" ? ".warn" : "";
  return el(
    "li.row",
    el("span.grow", who(person, name), namesAgent && el("span.muted", ` · ${agent}`)),
    el(`span.pill${tone}`, typeof state === "string" ? state : `number ${state.in_line} in line`),
    el("time.muted"),
    button("button.stop", "Stop", () => post("stop", { conversation, turn }).then(refresh)),
  );
}

/**
 * @param {Waiting} waiting
 * @param {() => Promise<void>} refresh
 */
function approvalRow({ person, approval: { id, kind, name, details = [], byAdmin, mayRemember } }, refresh) {
  const choice = (/** @type {string} */ decision, /** @type {string} */ label, look = "") =>
    button(`button.${decision}${look}`, label, () => post("decide", { approval: id, decision }).finally(refresh));
  const choices = [choice("allow", "Allow", ".primary"), mayRemember && choice("always", "Always"), choice("deny", "Deny")];
  return el(
    "li",
    el("p", el("code", name ?? kind), " for ", who(person)),
    ...details.map(detail),
    byAdmin ? el("div.actions", ...choices) : el("p.note", "The person in the conversation decides this."),
  );
}

/** @param {Detail} detail */
function detail({ command, diff, argument }) {
  if (!diff) return el("pre.text", argument && el("span.muted", `${argument.name}: `), argument?.value ?? command);
  const lines = diff.diff.trimEnd().split("\n").map((line) => el(DIFF_LINES[line[0]] ?? "span", line));
  return el("figure.diff", el("figcaption", diff.path), lines.reduce((pre, line) => (pre.append(line), pre), el("pre")));
}
