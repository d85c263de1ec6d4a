// Starts the chat. This is a file of its own because the pages allow no inline script.
import init from "./chat.js";

async function start() {
  const { lang } = document.documentElement;
  const catalogue = lang === "en" ? {} : await (await fetch(new URL(`${lang}.json`, import.meta.url))).json();
  Object.assign(window, { catalogue });
  await init();
}

start().catch((/** @type {unknown} */ error) => {
  document.getElementById("not-started")?.removeAttribute("hidden");
  console.error("Chat Bridge could not start:", error);
});
