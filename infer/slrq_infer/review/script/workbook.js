// The cells of an .xlsx workbook, which is a zip file of XML.

const END_OF_DIRECTORY = 0x06054b50;

// Each member's name, with a function that gives its XML.
function zipMembers(bytes) {
  const view = new DataView(bytes.buffer);
  const short = (at) => view.getUint16(at, true);
  const long = (at) => view.getUint32(at, true);
  let end = bytes.length - 22;
  while (long(end) !== END_OF_DIRECTORY) end -= 1;

  const members = new Map();
  let entry = long(end + 16);
  for (let left = short(end + 10); left > 0; left -= 1) {
    const name = new TextDecoder().decode(bytes.subarray(entry + 46, entry + 46 + short(entry + 28)));
    const [isDeflated, packedSize, size, header] = [short(entry + 10), long(entry + 20), long(entry + 24), long(entry + 42)];
    const start = header + 30 + short(header + 26) + short(header + 28);
    members.set(name, async () => {
      if (size > rules.largestTable) throw new Error("it is too large");
      const packed = new Blob([bytes.subarray(start, start + packedSize)]).stream();
      const stream = isDeflated ? packed.pipeThrough(new DecompressionStream("deflate-raw")) : packed;
      return new DOMParser().parseFromString(await new Response(stream).text(), "application/xml");
    });
    entry += 46 + short(entry + 28) + short(entry + 30) + short(entry + 32);
  }
  return members;
}

async function* readWorkbook(bytes) {
  const within = (node, tag) => [...node.getElementsByTagNameNS("*", tag)];
  const isSpoken = (run) => run.parentNode.localName === "rPh"; // a reading aid, and no part of the text
  const textOf = (node) => within(node, "t").filter((run) => !isSpoken(run)).map((run) => run.textContent).join("");
  const columnOf = (place) => [...place.match(/^[A-Z]+/)[0]].reduce((n, letter) => 26 * n + letter.charCodeAt() - 64, 0) - 1;

  const members = zipMembers(bytes);
  const strings = await members.get("xl/sharedStrings.xml")?.();
  const shared = strings ? within(strings, "si").map(textOf) : [];

  function cellsOf(row) {
    const cells = [];
    for (const cell of within(row, "c")) {
      const value = within(cell, "v")[0]?.textContent ?? textOf(cell);
      const column = cell.hasAttribute("r") ? columnOf(cell.getAttribute("r")) : cells.length;
      cells[column] = cell.getAttribute("t") === "s" ? shared[value] : value;
    }
    return Array.from(cells, (cell) => cell ?? "");
  }

  for (const [name, read] of members) {
    if (/^xl\/worksheets\/[^/]+\.xml$/.test(name)) yield within(await read(), "row").map(cellsOf);
  }
}
