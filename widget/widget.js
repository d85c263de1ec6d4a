// The loader: draws the bubble on the host page and, when it is first opened, the frame that holds the chat.
// It uses no HTML strings and no style elements, so a strict policy on the host page has nothing to refuse.
(() => {
  const script = /** @type {HTMLScriptElement} */ (
    document.currentScript || document.querySelector('script[src*="widget.js"]')
  );
  const base = new URL(".", script.src);

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Tag} tag
   * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
   */
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  /** @param {unknown} value */
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1) || "");

  /**
   * Later sets win, and an empty string takes an option away.
   * @param {(object | undefined)[]} sets
   */
  const merge = (...sets) => {
    /** @type {Record<string, string>} */
    const options = {};
    for (const [name, value] of sets.flatMap((set) => Object.entries(set || {}))) {
      // `data-theme-user-bg` and `data-user-bg` both mean `theme.userBg`.
      const key = name.replace(/^theme(.)/, (_, first) => first.toLowerCase());
      if (typeof value === "string") options[key] = value;
      if (value === "") delete options[key];
    }
    return options;
  };

  /**
   * @param {ChatBridgeOptions} given
   * @returns {ChatBridgeChat}
   */
  const create = (given = {}) => {
    let options = merge(given, given.theme);
    const name = options.name || "";
    if (chats.has(name)) throw Error(`Chat Bridge: this page already has a chat named "${name}".`);
    const inline = options.mode === "embedded";
    const lang = options.lang || document.documentElement.lang || navigator.language;
    /** @type {Record<string, string>} */
    const titles = { de: "Assistent", es: "Asistente", ja: "アシスタント", zh: "助手", ar: "المساعد" };
    const title = options.title || titles[lang.slice(0, 2)] || "Assistant";
    const side = options.position === "left" ? "left" : "right";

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
    root.append(panel, inline ? "" : button);
    const paint = () => {
      button.style.setProperty("--c", CSS.supports("color", options.primary) ? options.primary : "#2563eb");
      panel.style.colorScheme = /^(light|dark)$/.test(options.colorScheme) ? options.colorScheme : "light dark";
    };
    paint();

    const life = new AbortController();
    const { signal } = life;
    const events = new EventTarget();
    /** @type {(type: string, detail?: string) => boolean} */
    const emit = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));
    /** @type {Set<string>} */
    const said = new Set();
    /** @param {string} problem */
    const complain = (problem) => {
      // A refused tool is refused again on each reconnect.
      if (!said.has(problem)) console.error(`Chat Bridge: ${problem}`);
      said.add(problem);
      emit("error", problem);
    };

    /** @type {Map<string, ChatBridgeTool>} */
    const tools = new Map();
    // What a frame must be told whenever it has loaded, by kind.
    /** @type {Record<string, string[]>} */
    const kept = { context: ["context"] };
    // What waits for it to load.
    /** @type {string[][][]} */
    const queue = [];
    // A frame that is detached and attached again gets another window.
    /** @type {unknown} */
    let listening = 0;
    const isReady = () => listening === frame.contentWindow;
    /** @param {string[]} message */
    const post = (message) => isReady() && frame.contentWindow?.postMessage(message, base.origin);
    /** @param {string[]} message */
    const keep = (...message) => post((kept[message[0]] = message));
    /** @param {string[]} message */
    const act = (...message) => {
      if (isReady()) post(message);
      // A message goes with the context of the moment at which it was sent.
      else if (queue.length < 100) queue.push([kept.context, message]);
      else complain("100 calls already wait for the chat to load.");
    };
    const offer = () => {
      const all = [...tools.values()].map(({ name, description, inputSchema = { type: "object" } }) => {
        return { name, description, schema: JSON.stringify(inputSchema) };
      });
      keep("tools", JSON.stringify(all));
    };
    /** @type {(id: string, name: string, input: string) => Promise<void>} */
    const run = async (id, name, input) => {
      try {
        const tool = tools.get(name);
        if (!tool) throw "The page no longer has this tool.";
        post(["result", id, text(await tool.execute(JSON.parse(input))) || "Done."]);
      } catch (error) {
        post(["result", id, `${error}`, "failed"]);
      }
    };

    let timer = 0;
    const load = () => {
      // The fragment carries the options, so they reach the chat at once and stay out of server logs.
      frame.src = `${base}frame?${new URLSearchParams({ origin, lang })}#${new URLSearchParams(options)}`;
      panel.append(frame);
      timer = setTimeout(() => {
        panel.prepend(apology);
        complain(`The chat has not loaded. Allow ${origin} in web.allowedOrigins and ${base} in frame-src.`);
      }, 6000);
    };

    const focusChat = () => {
      frame.focus();
      post(["focus"]);
    };

    /** @param {string | false} unread What to say of it. */
    const mark = (unread) => {
      button.className = unread ? "unread" : "";
      button.ariaLabel = unread ? `${title}: ${unread}` : title;
    };

    /** @param {boolean} open */
    const show = (open) => {
      if (inline || signal.aborted || open !== panel.hidden) return;
      // The page may close the chat while the person works elsewhere.
      const hadFocus = root.activeElement;
      panel.hidden = !open;
      button.ariaExpanded = `${open}`;
      mark(false);
      if (open && !frame.src) load();
      if (open) focusChat();
      else if (hadFocus) button.focus();
      emit(open ? "open" : "close");
    };

    button.onclick = () => show(!!panel.hidden);
    host.onkeydown = (event) => {
      if (inline || panel.hidden || event.key !== "Escape") return;
      event.stopPropagation();
      show(false);
    };

    /** @param {MessageEvent<string[]>} event */
    const hear = ({ source, origin, data }) => {
      if (source !== frame.contentWindow || origin !== base.origin) return;
      const [kind, first, second, third] = data;
      if (kind === "close") return show(false);
      if (kind === "call") return run(first, second, third);
      if (kind === "error") return complain(first);
      if (kind === "answer" || kind === "waiting") mark(!!panel.hidden && first);
      if (kind === "contextRemoved") kept.context = ["context"];
      if (kind === "ready") {
        listening = source;
        clearTimeout(timer);
        apology.remove();
        panel.className = "ready";
        [...Object.values(kept), ...queue.splice(0).flat(), kept.context].forEach(post);
        // The person may have gone back to the page while the chat loaded.
        if (!inline && !panel.hidden && root.activeElement) focusChat();
      }
      emit(kind);
    };
    addEventListener("message", hear, { signal });

    const container = () => {
      const wanted = (inline && given.container) || document.body;
      return typeof wanted === "string" ? document.querySelector(wanted) : wanted;
    };
    // Frameworks replace containers, and some the whole body. The chat restores itself when its frame reloads.
    const watcher = new MutationObserver(() => {
      const parent = !host.isConnected && container();
      if (parent && parent !== host.parentNode) parent.append(host);
    });
    const start = () => {
      (container() || document.body).append(host);
      if (inline) load();
      else if (!panel.hidden) focusChat();
      watcher.observe(document, { childList: true, subtree: true });
    };
    if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start, { signal });
    else start();

    /** @type {ChatBridgeChat} */
    const chat = {
      open: () => show(true),
      close: () => show(false),
      toggle: () => show(!!panel.hidden),
      send(message) {
        show(true);
        act("send", text(message));
      },
      prefill(message) {
        show(true);
        act("prefill", text(message));
      },
      newChat: () => act("newChat"),
      setTheme(theme) {
        options = merge(options, theme);
        paint();
        keep("theme", `${new URLSearchParams(options)}`);
      },
      setContext(context) {
        // One that lacks a label is passed on whole, so that the chat says what is wrong.
        keep("context", text(context?.label), text(context?.label ? context.data : context || ""));
      },
      registerTool(tool) {
        tools.set(tool.name, tool);
        offer();
        return () => {
          if (tools.get(tool.name) === tool && tools.delete(tool.name)) offer();
        };
      },
      on(type, listener) {
        const call = (/** @type {any} */ event) => listener(event.detail);
        events.addEventListener(type, call, { signal });
        return () => events.removeEventListener(type, call);
      },
      destroy() {
        if (!signal.aborted) chats.delete(name);
        life.abort();
        watcher.disconnect();
        clearTimeout(timer);
        host.remove();
      },
    };
    chats.set(name, chat);
    return chat;
  };

  // Each script tag runs this file again, perhaps from another server, and all share the first one's object.
  const waiting = window.ChatBridge;
  const bridge = /** @type {ChatBridgeApi & { chats: Map<string, ChatBridgeChat> }} */ (
    waiting && "create" in waiting ? waiting : { chats: new Map(), create }
  );
  const { chats } = bridge;
  bridge.get = (name = "") => chats.get(name);
  bridge.push = (callback) => callback(bridge);
  const methods = "open close toggle send prefill newChat setTheme setContext registerTool on destroy";
  for (const method of methods.split(" ")) {
    /** @type {any} */ (bridge)[method] = (/** @type {unknown[]} */ ...values) => {
      const [first] = chats.values();
      if (!first) throw Error("Chat Bridge: this page has no chat. ChatBridge.create() adds one.");
      return /** @type {any} */ (first)[method](...values);
    };
  }
  window.ChatBridge = bridge;

  const given = window.OpenCodeWidget || {};
  const options = { container: given.container, ...merge(given, given.theme, script.dataset) };
  const { mode, name } = /** @type {ChatBridgeOptions} */ (options);
  if (mode !== "manual" && !bridge.get(name)) create(options);
  if (Array.isArray(waiting)) {
    for (const callback of waiting) {
      try {
        callback(bridge);
      } catch (error) {
        reportError(error);
      }
    }
  }
})();
