// The photos, and what each counts as now that the reader has had a say.

const photos = data.rows.map((row, index) => ({ index, path: "", id: "", flag: "", candidates: [], ...row }));

const labelOf = (photo) => (photo.flag === "unreadable" ? undefined : labels.get(photo.id));
const diagnosisOf = (photo) => classes[photo.candidates[0]?.[0]];
const isDue = (photo) => Boolean(photo.picture) && (data.kind !== "review" || Boolean(photo.flag));
const isLeft = (photo) => isDue(photo) && !labelOf(photo);

// An unfamiliar or unreadable photo is counted as that, never under a disease.
const NO_DIAGNOSIS = ["(unfamiliar)", "(unreadable)", "(no label)"];
const outcomeOf = (photo) => labelOf(photo) ?? diagnosisOf(photo) ?? `(${photo.flag || "no label"})`;

// The rows of the counts that an outcome adds to: each of its symptoms, and a compound class itself.
const headings = new Map();
function headingsOf(outcome) {
  if (!headings.has(outcome)) {
    const known = partNames(classes);
    const parts = splitName(outcome).map((part) => known.find((name) => fold(name) === fold(part)) ?? part);
    headings.set(outcome, parts.length > 1 ? [...parts, outcome] : parts);
  }
  return headings.get(outcome);
}

// The model's classes, and then those that the reader has added.
function knownClasses() {
  const given = [...new Set(photos.map(labelOf))].filter((label) => label && !NON_CLASSES.includes(label));
  return [...new Set([...classes, ...given])];
}

function workLeft() {
  const due = photos.filter(isDue);
  const left = due.filter(isLeft).length;
  if (data.kind !== "review") return left ? `${number(left)} of ${number(due.length)} left to label` : "All answered";
  return `${counted(photos.length, "photo")}, ${number(left)} of ${number(due.length)} left to review`;
}
