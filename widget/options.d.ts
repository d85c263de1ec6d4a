/** What a page may set before it includes `widget.js`. docs/embedding.md explains each. */
interface ChatBridgeOptions {
  mode?: "widget" | "embedded";
  container?: string;
  title?: string;
  placeholder?: string;
  welcome?: string;
  position?: "left" | "right";
  colorScheme?: "light" | "dark" | "auto";
  theme?: Partial<Record<"primary" | "header" | "userBg" | "userText" | "botBg" | "botText", string>>;
}

interface Window {
  OpenCodeWidget?: ChatBridgeOptions;
  __ocWidgetLoaded?: boolean;
}
