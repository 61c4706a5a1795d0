const longestText = 1000;
const longestKeptValue = 120;
const omitted = '(omitted)';

// In a field error the offending value follows one of these. For a patch, that is the whole patched object.
const valueMarker = /(?:Invalid value|Unsupported value|Duplicate value|Not found): /g;
const objectDump = /^"?(?:map\[|[\w.&*[\]]*\{)/;

// When the server cannot reach a kubelet, it quotes the URL, and a command's arguments in it may hold a password.
const commandQuery = /(?<=\?)command=[^\s"]*/g;

// What an admission webhook or policy says is free text, so no rule could find a value in it.
const admissionVerdict = /denied (?:the )?request|failed calling webhook "[^"]*"/;

// After these phrases the server quotes a name and never a value, so the quotation is safe to keep.
const leadsToName =
  /(?:^(?:secrets|Secret|namespaces)|on secrets|User|resource|API group|in the namespace|in version|(?:unknown|duplicate) field|admission webhook|calling webhook|ValidatingAdmissionPolicy|with binding) $/;

/** Whether a refusal came from an admission webhook or policy. */
export function isAdmissionVerdict(text: string): boolean {
  return admissionVerdict.test(text);
}

/** Makes a server's text fit for logs and events: one bounded line with no object dump, and no value of a Secret. */
export function scrub(text: string, aboutSecret: boolean): string {
  let clean = cutFieldValues(text.replace(commandQuery, omitted), aboutSecret);
  if (aboutSecret) {
    const verdict = admissionVerdict.exec(clean);
    if (verdict) clean = `${clean.slice(0, verdict.index)}${verdict[0]}: ${omitted}`;
    clean = cutQuotations(clean).replace(/(cannot unmarshal number) [-+.\de]+/gi, '$1');
  }
  clean = clean.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ').trim();
  if (clean.length > longestText) clean = `${clean.slice(0, longestText / 2)} … ${clean.slice(3 - longestText / 2)}`;
  // Return a copy, because a slice would keep the whole original in memory and may end in half a character.
  return Buffer.from(clean).toString();
}

function cutFieldValues(text: string, all: boolean): string {
  let clean = '';
  let position = 0;
  for (const marker of text.matchAll(valueMarker)) {
    if (marker.index < position) continue;
    const start = marker.index + marker[0].length;
    const end = endOfValue(text, start);
    const value = text.slice(start, end);
    const cut = all || value.length > longestKeptValue || objectDump.test(value);
    clean += text.slice(position, start) + (cut ? omitted : value);
    position = end;
  }
  return clean + text.slice(position);
}

/** Drops whatever is in quotes or in a printed structure, except names. */
function cutQuotations(text: string): string {
  let clean = '';
  let position = 0;
  for (const { index: start, 0: opener } of text.matchAll(/["`{]|(?<!\w)'|\bmap\[/g)) {
    if (start < position) continue;
    const isStructure = opener === '{' || opener === 'map[';
    const end = isStructure ? endOfValue(text, start) : endOfQuotation(text, start);
    const isName = !isStructure && end - start <= 255 && leadsToName.test(text.slice(Math.max(0, start - 30), start));
    clean += text.slice(position, start) + (isName ? text.slice(start, end) : omitted);
    position = end;
  }
  return clean + text.slice(position);
}

/** Where a value printed as JSON or in Go syntax ends. One that never closes takes the rest of the text. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  for (let position = start; position < text.length; position++) {
    const character = text.charAt(position);
    if (character === '"') position = endOfQuotation(text, position) - 1;
    else if ('{[('.includes(character)) depth++;
    else if (depth > 0 && '}])'.includes(character)) depth--;
    else if (depth === 0 && ':,]'.includes(character)) return position;
  }
  return text.length;
}

function endOfQuotation(text: string, start: number): number {
  for (let position = start + 1; position < text.length; position++) {
    if (text[position] === '\\') position++;
    else if (text[position] === text[start]) return position + 1;
  }
  return text.length;
}
