// Which spellings mean one label, and which labels training refuses. See slrq/labels/names.py.

const NON_CLASSES = Object.keys(rules.nonClasses);

const tidy = (text) => text.normalize("NFKC").trim().split(/\s+/).join(" ");
const fold = (text) => text.toUpperCase().toLowerCase().replaceAll("ς", "σ");
const wordsOf = (name) => fold(name.normalize("NFKC")).match(/\p{L}+/gu) ?? [];
const tellingLetters = (name) => wordsOf(name).filter((word) => !rules.neutral.includes(word)).join("");

// A + joins only what stands on both sides, so `2+` is one part.
function splitName(name) {
  const [, lead, body] = tidy(name).match(/^([+ ]*)(.*)$/s);
  const parts = body.split(/\+(?= ?[^+ ])/);
  parts[0] = lead + parts[0];
  return parts.map((part) => part.trim());
}

function saysHealthy(part) {
  if (rules.healthy.includes(tellingLetters(part))) return true;
  const words = wordsOf(part).join(" ").replaceAll("healthy", " healthy ").trim().split(/ +/);
  if (!words.includes("healthy") || words.includes("not")) return false;
  const before = words.slice(0, words.indexOf("healthy"));
  return !before.some((word) => rules.negations.includes(word)) && !/(un|not|non)$/.test(before.join(""));
}

const saysNoLabel = (name) => rules.missingValues.includes(fold(name)) || rules.noLabel.includes(tellingLetters(name));
const nonClassAnswer = (name) => NON_CLASSES.find((answer) => rules.nonClasses[answer].includes(wordsOf(name).join("")));

// Equal for names that differ only in case, in what joins their words, or in how a grade is written.
function partKey(part) {
  const grade = fold(part).replace(/^(\d+),(\d+)$/, "$1.$2").replace(/^(\d+)\.00?$/, "$1");
  return grade.replace(/[ _]|(?<=\p{L})-/gu, "");
}

const keyOf = (parts, key) => JSON.stringify([...new Set(parts.map(key))].sort());

function partNames(names) {
  const spellings = new Map();
  for (const part of names.flatMap(splitName)) {
    if (!spellings.has(fold(part))) spellings.set(fold(part), part);
  }
  return [...spellings.values()];
}

// Commas, semicolons and spaces separate symptoms only where each piece is a known one.
function separate(part, knownParts) {
  const known = new Set(knownParts.map(partKey));
  if (known.has(partKey(part))) return [part];
  for (const separator of [/ ?(?:;|(?<!\d),|,(?!\d)) ?/, /(?: |;|(?<!\d),|,(?!\d))+/]) {
    const pieces = part.split(separator);
    if (pieces.every((piece) => known.has(partKey(piece)))) return pieces;
  }
  return [part];
}

function knownPart(part, knownParts) {
  const healthy = knownParts.filter(saysHealthy);
  const plainlyHealthy = partKey(part) === "healthy" || rules.healthy.includes(wordsOf(part).join(""));
  return knownParts.find((known) => fold(known) === fold(part))
    ?? knownParts.find((known) => partKey(known) === partKey(part))
    ?? (plainlyHealthy && healthy.length === 1 ? healthy[0] : part);
}

// The label as `known` spells it, or else with each symptom spelled as there.
function standardName(text, known) {
  if (known.includes(text)) return text;
  const knownParts = partNames(known);
  const pieces = splitName(text).flatMap((part) => separate(part, knownParts));
  const parts = partNames(pieces.filter(Boolean).map((part) => knownPart(part, knownParts)));
  const same = known.find((name) => keyOf(splitName(name), fold) === keyOf(parts, fold));
  return same ?? nonClassAnswer(text) ?? parts.join("+");
}

// Why a label cannot be used; empty if it can.
function objection(name) {
  const parts = splitName(name);
  if (classes.includes(name)) return "";
  if ([...name].length > rules.longestLabel) return `A label may have at most ${rules.longestLabel} characters.`;
  if (/^[+ ]*$/.test(name)) return "A + joins symptoms, as in scab+rust.";
  if (name.includes("|")) return "A label cannot have a |. Join symptoms with +.";
  if (/[\0-\x1f\ufffd]|\p{Cs}/u.test(name)) return "This label has a character that cannot be read.";
  if (/^(?:[[{]|c?\(\s*['"])/.test(name)) return "Write the symptoms joined by +, and not as a list.";
  if (parts.some(saysNoLabel)) return "This means no label. Answer “cannot tell”, or go on to the next photo.";
  if (parts.length > 1 && parts.some(nonClassAnswer)) return "“Cannot tell” and “not a leaf” stand alone.";
  if (parts.some(saysHealthy) && !parts.every(saysHealthy)) return "A leaf cannot be both healthy and diseased.";
  return "";
}
