// The counts by diagnosis and by folder, and the filters that they lead to.

const MOST_FOLDER_ROWS = 300;
const byName = new Intl.Collator("en", { numeric: true }).compare;
const isCompound = (heading) => splitName(heading).length > 1;
const isNoClass = (heading) => NON_CLASSES.includes(heading) || NO_DIAGNOSIS.includes(heading);

// Each folder's photos, from the deepest folder that holds them all.
function gatherFolders() {
  const members = new Map();
  for (const photo of photos) {
    for (const slash of photo.path.matchAll("/")) {
      const folder = photo.path.slice(0, slash.index + 1);
      if (!members.has(folder)) members.set(folder, []);
      members.get(folder).push(photo);
    }
  }
  const levelByLevel = (path) => path.replaceAll("/", "\t"); // so that `a/b` comes before `a-1`
  const paths = [...members.keys()].sort((a, b) => byName(levelByLevel(a), levelByLevel(b)));
  const root = paths.findLast((path) => members.get(path).length === photos.length) ?? "";
  const below = paths.filter((path) => path.length > root.length);
  return [
    { path: "", name: "All", photos },
    ...below.map((path) => ({ path, name: path.slice(root.length, -1) || "/", photos: members.get(path) })),
  ];
}

const folders = gatherFolders();

function tally(some) {
  const counts = new Map();
  for (const photo of some) {
    for (const heading of headingsOf(outcomeOf(photo))) {
      if (!counts.has(heading)) counts.set(heading, { photos: 0, left: 0 });
      counts.get(heading).photos += 1;
      counts.get(heading).left += isLeft(photo);
    }
  }
  return counts;
}

// Symptoms by their counts, then compound classes, and last what is no class.
function inOrder(counts) {
  const rank = (name) => (isNoClass(name) ? 2 : Number(isCompound(name)));
  return [...counts].sort(([a, one], [b, other]) => rank(a) - rank(b) || other.photos - one.photos || byName(a, b));
}

function filterLink(name, filters) {
  const onclick = () => {
    stepTo({ show: "", diagnosis: "", folder: "", search: "", page: "", ...filters });
    showPage();
    byId("photos").scrollIntoView();
  };
  return element("td", {}, element("button", { className: "link", onclick }, ...breakable(name)));
}

function countCell(n, title) {
  const cell = element("td", { className: n ? "" : "none" }, number(n));
  cell.dataset.title = title;
  return cell;
}

function showDiagnoses(ordered) {
  const most = Math.max(...ordered.map(([, count]) => count.photos));
  byId("by-diagnosis").replaceChildren(...ordered.map(([name, count]) => element(
    "tr",
    { className: isCompound(name) ? "compound" : "" },
    filterLink(name, { diagnosis: name }),
    countCell(count.photos, "photos"),
    countCell(count.left, "to review"),
    element("td", { className: "bars" }, bar((100 * count.photos) / most)),
  )));
}

function showFolders(columns) {
  const titles = ["Folder", "Photos", "To review", ...columns, "No class"];
  byId("folder-titles").replaceChildren(...titles.map((title) => element("th", {}, ...breakable(title))));
  byId("by-folder").replaceChildren(...folders.slice(0, MOST_FOLDER_ROWS).map((folder) => {
    const counts = tally(folder.photos);
    const levels = folder.name.split("/");
    const link = filterLink(levels.at(-1) || "/", { folder: folder.path });
    link.style.setProperty("--depth", levels.length - 1);
    return element(
      "tr",
      { title: folder.name },
      link,
      countCell(folder.photos.length, "photos"),
      countCell(folder.photos.filter(isLeft).length, "to review"),
      ...columns.map((name) => countCell(counts.get(name)?.photos ?? 0, name)),
      countCell(folder.photos.filter((photo) => isNoClass(outcomeOf(photo))).length, "no class"),
    );
  }));
  const more = folders.length - MOST_FOLDER_ROWS;
  byId("more-folders").textContent = more > 0 ? `The Folder filter has ${number(more)} more.` : "";
}

// A filter that nothing matches any longer stays among the choices, since it is still in force.
function setChoices(filter, choices) {
  const names = new Map([["", "Any"], ...choices]);
  if (!names.has(view[filter])) names.set(view[filter], view[filter]);
  const select = byId(filter);
  const values = [...names.keys()];
  if (select.length !== values.length || values.some((value, k) => select[k].value !== value)) {
    select.replaceChildren();
    for (const [value, name] of names) select.add(new Option(name, value));
  }
}

function showCounts() {
  const ordered = inOrder(tally(photos));
  const names = ordered.map(([name]) => name);
  showDiagnoses(ordered);
  showFolders(names.filter((name) => !isCompound(name) && !isNoClass(name)));
  setChoices("diagnosis", names.map((name) => [name, name]));
  setChoices("folder", folders.slice(1).map(({ path, name }) => [path, name]));
}
