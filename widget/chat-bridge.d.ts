// The types of Chat Bridge's widget.js. A server gives those of its own version at /chat-bridge.d.ts.

/** Any CSS colours. */
type ChatBridgeColours = Partial<Record<"primary" | "header" | "userBg" | "userText" | "botBg" | "botText", string>>;

interface ChatBridgeTheme extends ChatBridgeColours {
  colorScheme?: "light" | "dark" | "auto";
}

interface ChatBridgeOptions {
  /** `manual` makes the script tag add no chat, and leaves that to `ChatBridge.create`. */
  mode?: "widget" | "embedded" | "manual";
  /** Tells the chats of a page apart. Each name has a conversation of its own. */
  name?: string;
  /** Holds an inline chat: an element or a CSS selector. */
  container?: string | Element;
  /** The language of the interface, if not that of the page. */
  lang?: string;
  title?: string;
  placeholder?: string;
  welcome?: string;
  position?: "left" | "right";
  colorScheme?: ChatBridgeTheme["colorScheme"];
  theme?: ChatBridgeColours;
}

/** What the person is looking at. */
interface ChatBridgeContext {
  /** Shown on the chip. */
  label: string;
  /** Text, or anything that `JSON.stringify` takes. */
  data?: unknown;
}

/** A function of the page that the agent may call. The admin's policy knows it as `page_NAME`. */
interface ChatBridgeTool<Input = any> {
  /** Up to 48 ASCII letters, digits, `_` or `-`. */
  name: string;
  /** Tells the model what the tool does, and when to use it. */
  description: string;
  /** The JSON Schema of the input. Without it, the tool takes none. */
  inputSchema?: { type: "object"; [keyword: string]: unknown };
  /** The agent gets what it returns, or the message of what it throws. A model wrote the input, so check it. */
  execute(input: Input): unknown;
}

/** Each event, with what its listener is given. None tells what was said. */
interface ChatBridgeEvents {
  /** The chat has loaded in its frame. */
  ready: void;
  open: void;
  close: void;
  /** A message was sent, by the person or by the page. */
  message: void;
  /** An answer has ended, well or not. */
  answer: void;
  /** A request for approval has come. */
  waiting: void;
  newChat: void;
  /** The person removed the chip. */
  contextRemoved: void;
  /** Something that the page asked for was not done. The console has the same sentence. */
  error: string;
}

interface ChatBridgeChat {
  open(): void;
  close(): void;
  toggle(): void;
  /** Opens the chat and sends a message in the person's name. */
  send(text: string): void;
  /** Opens the chat and puts text in the composer, after anything that the person wrote. */
  prefill(text: string): void;
  newChat(): void;
  /** Changes the named colours. An empty string restores the default. */
  setTheme(theme: ChatBridgeTheme): void;
  /** The context goes with each message until it is replaced, set to `null`, or removed by the person. */
  setContext(context: ChatBridgeContext | null): void;
  /** Replaces a tool of the same name. Returns a function that removes this one. */
  registerTool<Input = any>(tool: ChatBridgeTool<Input>): () => void;
  /** Returns a function that removes the listener. */
  on<Name extends keyof ChatBridgeEvents>(name: Name, listener: (detail: ChatBridgeEvents[Name]) => void): () => void;
  /** Removes the chat from the page. Its conversation stays on the server. */
  destroy(): void;
}

type ChatBridgeCallback = (bridge: ChatBridgeApi) => void;

/** The methods of a chat act on the page's first. */
interface ChatBridgeApi extends ChatBridgeChat {
  /** Adds a chat. Throws if the page has one of that name. */
  create(options?: ChatBridgeOptions): ChatBridgeChat;
  /** Without a name, the chat that has none. */
  get(name?: string): ChatBridgeChat | undefined;
  /** Runs the callback at once. Before the script has loaded, an array stands in and keeps it. */
  push(callback: ChatBridgeCallback): void;
}

interface Window {
  /** Use `(window.ChatBridge ||= []).push((bridge) => …)` where the script may not have loaded yet. */
  ChatBridge?: ChatBridgeApi | ChatBridgeCallback[];
  OpenCodeWidget?: ChatBridgeOptions;
}
