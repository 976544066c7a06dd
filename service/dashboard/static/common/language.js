// The texts, from one file a language.

import { store } from "./view.js";

export const LANGUAGES = { en: "EN", "zh-CN": "中文" };
const PLACEHOLDER = /\{(\w+)\}/g;

export const language = store({});

/** Without a `code`, the last one chosen on this panel, or else the browser's. */
export async function speak(code = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en")) {
  const { station, ...texts } = await (await fetch(`/static/languages/${code}.json`)).json();
  document.documentElement.lang = localStorage.language = code;
  const sentences = Object.entries(station).map(([english, own]) => [patternOf(english), own]);
  language.set({ code, texts, sentences });
}

/** The text for a key such as "line.yield", with its {placeholders} filled. */
export function t(key, values = {}) {
  const [section, name] = key.split(".");
  return (language.get().texts[section][name] ?? name).replace(PLACEHOLDER, (_, slot) => values[slot]);
}

/** A reason, an alarm or a problem, which the station words in English. An unknown one stays as it is. */
export function translated(sentence) {
  for (const [pattern, own] of language.get().sentences) {
    const match = sentence.match(pattern);
    const fill = (_, slot) => (slot === "more" ? translated(match.groups.more) : match.groups[slot]);
    if (match) return own.replace(PLACEHOLDER, fill);
  }
  return sentence;
}

function patternOf(english) {
  const literal = english.replace(/[.*+?^$()|[\]\\]/g, "\\$&");
  const slots = { size: String.raw`[\d.e+-]+ (?:mm|px)²?`, view: "[^:]+" };
  return new RegExp(`^${literal.replace(PLACEHOLDER, (_, slot) => `(?<${slot}>${slots[slot] ?? ".+?"})`)}$`);
}
