// The Copy button of the demo pages.
const button = /** @type {HTMLElement} */ (document.getElementById("copy"));
const snippet = /** @type {HTMLElement} */ (document.getElementById("snippet"));

button.addEventListener("click", () => {
  getSelection()?.selectAllChildren(snippet);
  // Plain http has no navigator.clipboard; this works everywhere.
  button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
});
button.addEventListener("blur", () => (button.textContent = "Copy"));
