// Starts the chat. This is a file of its own because the pages allow no inline script.
import init from "./chat.js";

init().catch((/** @type {unknown} */ error) => {
  document.getElementById("not-started")?.removeAttribute("hidden");
  console.error("Chat Bridge could not start:", error);
});
