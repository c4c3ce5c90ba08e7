// CSV as spreadsheets have it. See slrq/storage/spreadsheet.py.

const FORMULA = new RegExp(`^${rules.formula}`);
const escapeFormula = (text) => (FORMULA.test(text) ? `'${text}` : text);
const unescapeFormula = (cell) => (cell.startsWith("'") && FORMULA.test(cell) ? cell.slice(1) : cell);

function downloadTable(name, rows) {
  const quoted = (text) => `"${escapeFormula(text).replaceAll('"', '""')}"`;
  const lines = rows.map((row) => `${row.map(quoted).join(",")}\n`);
  const table = new Blob(["\ufeff", ...lines], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(table), download: name }).click();
}

// Gives the text, and whether its encoding is only a guess.
function decodeText(bytes) {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()] ?? "utf-8";
  try {
    return [new TextDecoder(encoding, { fatal: true }).decode(bytes), false];
  } catch {
    return [new TextDecoder("windows-1252").decode(bytes), true];
  }
}

function parseDelimited(text, separator) {
  const cell = new RegExp(` *(?:"((?:[^"]|"")*)" *|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (end !== separator) rows.push([]);
  }
  return rows;
}

// Each way to read the file as rows of cells: a workbook's sheets, or text under each separator.
async function* readingsOf(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  if (bytes.slice(0, 4).join() === "80,75,3,4") {
    for await (const rows of readWorkbook(bytes)) yield { rows, isGuessed: false };
    return;
  }
  const [text, isGuessed] = decodeText(bytes);
  for (const separator of ",;\t") yield { rows: parseDelimited(text, separator), isGuessed };
}
