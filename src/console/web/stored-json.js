// Parses a reply without touching the JSON that users have stored. JSON.parse would turn 10.50 into
// 10.5, round long numbers, and reorder or drop keys.

const STORED_MEMBERS = new Set(['"payload"', '"metadata"', '"result"', '"progress"']);

// A string, or a character of the structure.
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]/g;

/**
 * Like JSON.parse, but the value of each member that holds stored JSON is that JSON's text.
 * @param {string} text
 */
export function parseKeepingStoredJson(text) {
  const tokens = text.matchAll(TOKEN);
  let quoted = "";
  let copiedUntil = 0;
  let previous = "";

  for (const { 0: token, index } of tokens) {
    if (token === ":" && STORED_MEMBERS.has(previous)) {
      const start = index + 1;
      const end = endOfValue(tokens);
      quoted += text.slice(copiedUntil, start) + JSON.stringify(text.slice(start, end));
      copiedUntil = end;
    }
    previous = token;
  }
  return JSON.parse(quoted + text.slice(copiedUntil));
}

/**
 * Takes a member's value from the tokens, and gives the place of the "," or "}" after it.
 * @param {Iterator<RegExpExecArray>} tokens
 */
function endOfValue(tokens) {
  let depth = 0;
  for (let next = tokens.next(); !next.done; next = tokens.next()) {
    const { 0: token, index } = next.value;
    if (depth === 0 && (token === "," || token === "}")) {
      return index;
    }
    if (token === "{" || token === "[") {
      depth++;
    } else if (token === "}" || token === "]") {
      depth--;
    }
  }
  throw new SyntaxError("the reply ends inside a value");
}
