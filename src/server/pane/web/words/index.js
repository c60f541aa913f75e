// All that the pane says in its own words, in the first of the browser's languages that it has.

import { en } from "./en.js";
import { zh } from "./zh.js";

const isChinese = navigator.languages
  .find((tag) => /^(en|zh)\b/i.test(tag))
  ?.toLowerCase()
  .startsWith("zh");

export const language = isChinese ? "zh-Hans" : "en";
export const words = isChinese ? zh : en;
