export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function signed(value) {
  const size = Math.abs(value).toFixed(2);
  return size === "0.00" ? size : (value < 0 ? "−" : "+") + size;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

// Times are shown, and days are filtered, in the reader's zone.
export const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text);

/** The server's own sentences name notes and cases by generated ids, which tell a reader nothing. */
export const withoutIds = (text, instead) => text.replace(/'?\b(?=\d*[a-f]|\d{12}\b)[0-9a-f]{12}(?:[0-9a-f]{4})?\b'?/g, instead);

/** An error, less its ids and its advice for the command line. */
export function forPeople(message) {
  const [first, ...rest] = withoutIds(message.replace(/ in scope '[^']*'/, ""), "given").split("; ");
  const text = [first, ...rest.filter((part) => !/`|--\w|casenote |CASENOTE_|Memory\./.test(part))].join("; ");
  return text[0].toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}
