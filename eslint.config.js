import js from "@eslint/js";
import globals from "globals";

const shipped = ["widget/**", "public/**"];

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: shipped.map((folder) => `${folder}/*.js`), languageOptions: { globals: globals.browser } },
  { files: ["widget/widget.js"], languageOptions: { sourceType: "script" } },
  { ignores: shipped, languageOptions: { globals: globals.node } },
];
