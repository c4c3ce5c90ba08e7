// Downloading the labels as a table, and loading such a table again.

const plainPath = (path) => path.replaceAll("\\", "/").replace(/(?<=^|\/)(\.\/)+/g, "").replace(/\/+/g, "/");
const labelledPhotos = () => [...new Map(photos.filter(labelOf).reverse().map((photo) => [photo.id, photo])).values()].reverse();

function downloadLabels() {
  readLabels();
  if (data.table) {
    const { name, header, rows } = data.table;
    const column = header.indexOf("label");
    downloadTable(name, [header, ...rows.map((row, k) => row.with(column, labelOf(photos[k]) ?? ""))]);
  } else {
    const rows = labelledPhotos().map((photo) => [photo.path, labelOf(photo), photo.id]);
    downloadTable("slrq-labels.csv", [["path", "label", "photo_id"], ...rows]);
  }
}

// The rows below the header, by their columns' names. Undefined if there is no header.
function recordsOf({ rows, isGuessed }) {
  const titlesOf = (row) => row.map((cell) => fold(cell).replace(/[^a-z]/g, ""));
  const isHeader = (titles) => titles.includes("label") && (titles.includes("photoid") || titles.includes("path"));
  const start = rows.slice(0, 50).map(titlesOf).findIndex(isHeader);
  if (start < 0) return undefined;
  const titles = titlesOf(rows[start]);
  if (titles.includes("status") && titles.includes("confidence")) throw new Error("it holds a model's results, and not your labels");
  const cell = (row, title) => unescapeFormula((row[titles.indexOf(title)] ?? "").trim());
  return rows.slice(start + 1).map((row) => ({
    id: fold(cell(row, "photoid")),
    path: plainPath(cell(row, "path")),
    label: cell(row, "label"),
    isDrawn: Boolean(cell(row, "draw")),
    isGuessed,
  }));
}

async function readRecords(file) {
  if (file.size > rules.largestTable) throw new Error("it is too large");
  const tables = [];
  for await (const reading of readingsOf(file)) tables.push(recordsOf(reading));
  if (!tables.some(Boolean)) throw new Error("it is no CSV or .xlsx table with the columns label and photo_id");
  const records = tables.filter(Boolean).flat();
  if (data.kind !== "audit") return records;
  if (!records.some((record) => record.isDrawn)) throw new Error("it is no audit's table, and an audit takes no other labels");
  return records.filter((record) => record.isDrawn);
}

// Gives what to tell the reader.
function takeRecords(records) {
  const readable = photos.filter((photo) => photo.id && photo.flag !== "unreadable");
  const ids = new Set(readable.map((photo) => photo.id));
  const idByPath = new Map(readable.filter((photo) => photo.path).map((photo) => [plainPath(photo.path), photo.id]));
  const known = knownClasses();
  const taken = new Map();
  const refused = new Set();
  let elsewhere = 0;
  let byName = 0;
  for (const record of records.filter(({ label }) => classes.includes(label) || !saysNoLabel(label))) {
    const id = record.id || idByPath.get(record.path);
    if (!ids.has(id)) {
      elsewhere += 1;
      continue;
    }
    const name = standardName(record.label, known);
    const isNew = !known.includes(name) && !NON_CLASSES.includes(name);
    const mayBeGarbled = isNew && record.isGuessed && /[^\0-\x7f]/.test(name);
    const reason = mayBeGarbled ? "Save the table as UTF-8 CSV or as .xlsx." : objection(name);
    if (reason) {
      refused.add(`Left out “${record.label.slice(0, 60)}”. ${reason}`);
      continue;
    }
    if (isNew) known.push(name);
    taken.set(id, name);
    if (!record.id) byName += 1;
  }
  const replaced = [...taken].filter(([id, name]) => labels.has(id) && labels.get(id) !== name).length;
  setLabels([...taken]);
  return [
    `Loaded ${counted(taken.size, "label")}.`,
    replaced && `${number(replaced)} replaced another of yours.`,
    byName && `${number(byName)} had no photo_id, and went by the file's name.`,
    elsewhere && `Left out ${counted(elsewhere, "row")} of photos that are not on this page.`,
    ...[...refused].slice(0, 3),
    refused.size > 3 && `Left out ${counted(refused.size - 3, "other name")} too.`,
  ].filter(Boolean).join(" ");
}

async function loadLabels(file) {
  try {
    return takeRecords(await readRecords(file));
  } catch (error) {
    return `${file.name} was not loaded: ${error.constructor === Error ? error.message : "it is damaged"}.`;
  }
}
