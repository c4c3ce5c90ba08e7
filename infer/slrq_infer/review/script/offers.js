// What a few typed letters may stand for.

const MOST_OFFERS = 8;

// At most one letter is added, dropped or changed, or two have changed places.
function oneSlipApart(a, b) {
  if (Math.min(a.length, b.length) < 4 || a.replace(/\D/g, "") !== b.replace(/\D/g, "")) return false;
  let at = 0;
  while (at < a.length && a[at] === b[at]) at += 1;
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at] && a.slice(at + 2) === b.slice(at + 2);
  return swapped || [[1, 1], [1, 0], [0, 1]].some(([i, j]) => a.slice(at + i) === b.slice(at + j));
}

// The names that fit, the best first.
function completions(typed, names) {
  const wanted = partKey(typed);
  const fits = [
    (name) => partKey(name) === wanted,
    (name) => partKey(name).startsWith(wanted),
    (name) => [...name.matchAll(/[ _-]/g)].some((gap) => partKey(name.slice(gap.index + 1)).startsWith(wanted)),
    (name) => oneSlipApart(partKey(name), wanted),
  ];
  return wanted ? [...new Set(fits.flatMap((fit) => names.filter(fit)))] : [];
}

// The labels to offer, of which Enter takes the first, or else why there is none.
function offersFor(text) {
  if (!tidy(text)) return { offers: [], refusal: "" };
  const known = knownClasses();
  const symptoms = partNames(known);
  const literal = standardName(text, known);
  const parts = splitName(literal);
  const isSpelledOut = NON_CLASSES.includes(literal) || parts.every((part) => symptoms.includes(part));
  const completed = parts.length > 1
    ? [standardName(parts.map((part) => completions(part, symptoms)[0] ?? part).join("+"), known)]
    : completions(literal, [...symptoms, ...NON_CLASSES]);
  const best = (isSpelledOut ? literal : completed[0]) ?? literal;
  const refusal = objection(best);
  if (refusal) return { offers: [], refusal };

  const compounds = known.filter((name) => splitName(best).every((part) => headingsOf(name).includes(part)));
  const likely = [best, ...completed, ...compounds].slice(0, MOST_OFFERS);
  const names = [...new Set([...likely, literal])].filter((name) => !objection(name));
  return { offers: names.map((name) => ({ name, isNew: ![...known, ...NON_CLASSES].includes(name) })), refusal: "" };
}
