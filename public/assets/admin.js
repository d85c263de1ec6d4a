// Starts the admin page, and keeps it up to date while it can be seen.
import { NotAnAdmin, get, redeem, useKey } from "./admin-api.js";
import { byId, complain, field } from "./admin-dom.js";
import { showState, showStatus } from "./admin-now.js";
import { records } from "./admin-records.js";
import { prepareUse, showUse } from "./admin-use.js";

const STATUS_MS = 2000;
/** Charts and records cost the server more, so they are read less often. */
const HISTORY_MS = 20_000;

let [timer, asked, historyAt] = [0, 0, 0];

/** @param {boolean} reset */
function showHistory(reset) {
  historyAt = Date.now();
  return Promise.all([showUse(), ...records.map((show) => show(reset))]);
}

/** @param {string} [refusal] */
function showGate(refusal) {
  byId("gate").hidden = !refusal;
  document.querySelector("main")?.toggleAttribute("hidden", !!refusal);
  byId("why").textContent = refusal ?? "";
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++asked;
  try {
    const status = await get("status");
    if (turn !== asked) return;
    showGate();
    showStatus(status, refreshAll);
    if (Date.now() - historyAt > HISTORY_MS) await showHistory(false);
  } catch (error) {
    if (turn !== asked) return;
    if (error instanceof NotAnAdmin) {
      showState("", "Signed out");
      return showGate(error.message);
    }
    showState("bad", "No answer from the server");
  }
  if (turn === asked && !document.hidden) timer = setTimeout(refresh, STATUS_MS);
}

function refreshAll() {
  historyAt = 0;
  return refresh();
}

async function start() {
  const key = location.hash.slice(1);
  if (key) {
    history.replaceState(null, "", location.pathname);
    await redeem(key).catch(complain);
  }
  await refreshAll();
}

prepareUse(() => showHistory(true));
byId("gate").onsubmit = (event) => {
  event.preventDefault();
  useKey(field("key").value.trim());
  refreshAll();
};
addEventListener("hashchange", start);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
start();
