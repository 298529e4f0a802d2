// The difference between two texts, word by word.

import { h } from "../dom.js";
import { number } from "../format.js";

// Chinese and Japanese have no spaces, so each of their characters counts as a word.
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}\p{M}]+|\s+|./gsu;
const MOST_CELLS = 4_000_000;
const KEPT_CHARS = { span: 120, del: 2000, ins: 2000 };

export function diff(before, after) {
  const [old, now] = [before.match(WORD) ?? [], after.match(WORD) ?? []];
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === now[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const runs = [
    ["span", old.slice(0, head).join("")],
    ...changes(old.slice(head, old.length - tail), now.slice(head, now.length - tail)),
    ["span", old.slice(old.length - tail).join("")],
  ];
  return h("p.diff.stored.lines", {}, runs.map(([tag, text]) => text && h(tag, {}, elide(text, KEPT_CHARS[tag]))));
}

/** Runs of kept, removed and added text, by the longest common subsequence. Texts too long for that are replaced whole. */
function changes(old, now) {
  if (old.length * now.length > MOST_CELLS) return [["del", old.join("")], ["ins", now.join("")]];
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      common[i][j] = old[i] === now[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const runs = [];
  let [i, j, kept, removed, added] = [0, 0, "", "", ""];
  while (i < old.length || j < now.length) {
    if (i < old.length && old[i] === now[j]) {
      const word = old[i++];
      j++;
      if ((removed || added) && !word.trim()) {
        // A space alone does not end a change, or a reworded phrase would show in crumbs.
        [removed, added] = [removed + word, added + word];
      } else if (removed || added) {
        runs.push(["span", kept], ...replacement(removed, added));
        [kept, removed, added] = [word, "", ""];
      } else kept += word;
    } else if (j === now.length || (i < old.length && common[i + 1][j] >= common[i][j + 1])) removed += old[i++];
    else added += now[j++];
  }
  return [...runs, ["span", kept], ...replacement(removed, added)];
}

function replacement(removed, added) {
  const space = removed.endsWith(" ") && added.endsWith(" ") ? " " : "";
  const trimmed = (text) => text.slice(0, text.length - space.length);
  return [["del", trimmed(removed)], ["ins", trimmed(added)], ["span", space]];
}

function elide(text, kept) {
  if (text.length <= 3 * kept) return text;
  return [text.slice(0, kept), h("em.muted", {}, ` … ${number(text.length - 2 * kept)} characters … `), text.slice(-kept)];
}
