// The loader: draws the bubble on the host page and, when it is first opened, the frame that holds the chat.
// It uses no HTML strings and no style elements, so a strict policy on the host page has nothing to refuse.
(() => {
  if (window.__ocWidgetLoaded) return;
  window.__ocWidgetLoaded = true;

  const script = /** @type {HTMLScriptElement} */ (
    document.currentScript || document.querySelector('script[src*="widget.js"]')
  );
  const base = new URL(".", script.src);
  const given = window.OpenCodeWidget || {};
  /** @type {Record<string, string>} */
  const options = {};
  for (const [name, value] of [given, given.theme, script.dataset].flatMap((set) => Object.entries(set || {}))) {
    // `data-theme-user-bg` and `data-user-bg` both mean `theme.userBg`.
    const key = name.replace(/^theme(.)/, (_, first) => first.toLowerCase());
    if (value && typeof value === "string") options[key] = value;
  }
  const inline = options.mode === "embedded";
  const title = options.title || "Assistant";
  const side = options.position === "left" ? "left" : "right";

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Tag} tag
   * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
   */
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const host = document.createElement("chat-bridge");
  const root = host.attachShadow({ mode: "open" });
  const button = make("button", { ariaLabel: title, ariaExpanded: "false" });
  const panel = make("div", { hidden: !inline });
  const frame = make("iframe", { title });
  const apology = make("p", { role: "alert", textContent: "The chat has not loaded. " });
  apology.append(make("a", { href: base.href, target: "_blank", textContent: "Open it in a new tab" }));

  const sheet = new CSSStyleSheet();
  sheet.replaceSync(
    "div{display:flex;flex-direction:column;overflow:hidden;background:Canvas;color:CanvasText}" +
      "iframe{flex:1;min-height:0;width:100%;border:0}" +
      "p{margin:0;padding:16px;font:14px system-ui;text-align:center}" +
      (inline
        ? // The intrinsic size counts only where the container has no height of its own.
          ":host{all:initial!important;display:block!important;height:100%!important;" +
          "visibility:inherit!important;border-radius:inherit!important;contain:strict!important;" +
          "contain-intrinsic-size:400px 600px!important}div{position:absolute;inset:0}"
        : ":host{all:initial!important;display:contents!important}" +
          `div,button{position:fixed;z-index:2147483647;${side}:20px;` +
          "box-shadow:0 0 0 1px #8883,0 8px 32px #0003;transition:opacity .15s,translate .15s,scale .15s}" +
          "div{bottom:88px;width:400px;height:min(640px,100% - 108px);border-radius:16px}" +
          "[hidden]{visibility:hidden;opacity:0;translate:0 8px}" +
          "button{bottom:20px;width:56px;height:56px;padding:0;border:0;border-radius:50%;cursor:pointer;" +
          "background:var(--c);outline-offset:3px}button:hover{scale:1.06}" +
          "button:before{content:'';position:absolute;inset:16px;background:#fff;" +
          "background:lch(from var(--c) calc((60 - l)*999) 0 0);" +
          "clip-path:path('M5 2h14q5 0 5 5v7q0 5-5 5h-8l-6 5v-5q-5 0-5-5V7q0-5 5-5')}" +
          "[aria-expanded=true]:before{clip-path:path('M3 9l2-2 7 7 7-7 2 2-9 9')}" +
          ".unread:after{content:'';position:absolute;top:0;right:0;padding:6px;border:2px solid #fff;" +
          "border-radius:50%;background:#e11d48}" +
          "@media(max-width:480px),(max-height:480px){div{inset:0;width:100%;height:100%;border-radius:0}" +
          ".ready:not([hidden])+button{opacity:0;pointer-events:none}}" +
          "@media(prefers-reduced-motion){div,button{transition:none}}@media print{div,button{display:none}}"),
  );
  root.adoptedStyleSheets = [sheet];
  button.style.setProperty("--c", CSS.supports("color", options.primary) ? options.primary : "#2563eb");
  panel.style.colorScheme = /^(light|dark)$/.test(options.colorScheme) ? options.colorScheme : "light dark";
  root.append(panel, inline ? "" : button);

  let timer = 0;
  const load = () => {
    // The fragment carries the options, so they reach the chat at once and stay out of server logs.
    frame.src = `${base}frame?${new URLSearchParams({ origin })}#${new URLSearchParams(options)}`;
    panel.append(frame);
    timer = setTimeout(() => {
      panel.prepend(apology);
      console.error(`Chat Bridge has not loaded. Allow ${origin} in web.allowedOrigins and ${base} in frame-src.`);
    }, 6000);
  };

  const focusChat = () => {
    frame.focus();
    if (panel.className) frame.contentWindow?.postMessage("focus", base.origin);
  };

  /** @param {boolean} unread */
  const mark = (unread) => {
    button.className = unread ? "unread" : "";
    button.ariaLabel = unread ? `${title}: new answer` : title;
  };

  /** @param {boolean} open */
  const show = (open) => {
    panel.hidden = !open;
    button.ariaExpanded = `${open}`;
    mark(false);
    if (!open) return button.focus();
    if (!frame.src) load();
    focusChat();
  };

  button.onclick = () => show(!!panel.hidden);
  host.onkeydown = (event) => {
    if (inline || panel.hidden || event.key !== "Escape") return;
    event.stopPropagation();
    show(false);
  };

  addEventListener("message", ({ source, origin, data }) => {
    if (source !== frame.contentWindow || origin !== base.origin) return;
    if (data === "ready") {
      clearTimeout(timer);
      apology.remove();
      panel.className = "ready";
      // The person may have gone back to the page while the chat loaded.
      if (!inline && !panel.hidden && root.activeElement) focusChat();
    }
    if (data === "close") show(false);
    if (data === "answered") mark(!!panel.hidden);
  });

  const container = () => (inline && options.container ? document.querySelector(options.container) : document.body);
  const start = () => {
    (container() || document.body).append(host);
    if (inline) load();
    // Frameworks replace containers, and some the whole body. The chat restores itself when its frame reloads.
    new MutationObserver(() => host.isConnected || container()?.append(host)).observe(document, {
      childList: true,
      subtree: true,
    });
  };
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
