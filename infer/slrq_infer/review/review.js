"use strict";
const PAGE = 48;
const FLAGS = {
  uncertain: "Uncertain",
  unfamiliar: "Unfamiliar: unlike the training photos",
  unreadable: "Unreadable",
};
const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const { classes, outcomes, rows, survey, formula } = JSON.parse(byId("data").textContent);
const photos = rows.map((row) => ({ flag: "", candidates: [], ...row }));
const labels = new Map();
let page = 0;

// Strings become text nodes, so no name is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function bar(percent) {
  const made = element("div", { className: "bar" });
  made.style.width = `${percent}%`;
  return made;
}

function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    byId("unsaved").hidden = false;
  }
}

const storageKey = (photo) => `slrq ${survey} ${photo.path}`;

function loadLabels() {
  withStorage((storage) => {
    const keys = new Set(Object.keys(storage));
    labels.clear();
    for (const photo of photos) {
      if (keys.has(storageKey(photo))) labels.set(photo, storage.getItem(storageKey(photo)));
    }
  });
}

function setLabel(photo, label) {
  if (label) labels.set(photo, label);
  else labels.delete(photo);
  withStorage((s) => (label ? s.setItem(storageKey(photo), label) : s.removeItem(storageKey(photo))));
  showDownload();
}

function showDownload() {
  byId("download").textContent = `Download your labels (${number(labels.size)})`;
  byId("download").disabled = !labels.size;
}

function download() {
  const risky = new RegExp(`^${formula}`);
  const cell = (text) => `"${(risky.test(text) ? "'" : "") + text.replaceAll('"', '""')}"`;
  const lines = [...labels].map(([photo, label]) => `${cell(photo.path)},${cell(label)}\n`);
  const table = new Blob(["\ufeffpath,label\n", ...lines], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(table), download: "slrq-labels.csv" }).click();
}

function verdict(photo, changed) {
  const mine = labels.get(photo);
  const names = [...new Set([...classes, ...labels.values()])];
  const choice = element("select", { ariaLabel: "Your label" }, new Option(mine ? "Remove your label" : "Correct to…", ""));
  choice.append(...names.map((name) => new Option(name, name)), new Option("Another label…", "|"));
  choice.value = mine ?? "";
  choice.onchange = () => {
    const typed = () => prompt("Your label. Join symptoms with +")?.replaceAll("|", "+").trim() || mine;
    changed(choice.value === "|" ? typed() : choice.value);
  };
  const confirm = element("button", { onclick: () => changed(classes[photo.outcome]) }, "Confirm");
  return element("div", { className: "verdict" }, !mine && photo.candidates.length && confirm, choice);
}

function card(photo) {
  const [small, outline] = photo.picture ?? [];
  const mine = labels.get(photo);
  const chances = photo.candidates.flatMap(([k, percent]) => [
    element("div", { className: "chance" }, element("span", {}, classes[k]),
      element("span", {}, percent > 99 ? ">99%" : percent < 1 ? "<1%" : `${percent}%`)),
    bar(percent),
  ]);
  const made = element("article", { className: mine ? "card mine" : "card" },
    small && element("div", { className: "picture" },
      element("img", { src: small, alt: photo.path }),
      outline && element("img", { src: outline, alt: "", className: "outline" })),
    element("div", { className: "path" }, photo.path, photo.place && ` (GPS ${photo.place})`),
    photo.flag && element("div", { className: "flag" }, FLAGS[photo.flag]),
    element("div", {}, ...chances, photo.note),
    photo.more && element("div", { className: "soft" }, `and ${photo.more} more not ruled out`),
    mine && element("b", {}, `✓ Your label: ${mine}`),
    photo.flag !== "unreadable" && verdict(photo, (label) => {
      setLabel(photo, label);
      const fresh = card(photo);
      made.replaceWith(fresh);
      fresh.querySelector("select").focus({ preventScroll: true });
    }));
  return made;
}

function showCards(turnTo = 0) {
  const [show, outcome, folder, search] = ["show", "diagnosis", "folder", "search"].map((id) => byId(id).value);
  const wanted = {
    "": () => true,
    review: (photo) => photo.flag,
    sure: (photo) => !photo.flag,
    mine: (photo) => labels.has(photo),
    open: (photo) => !labels.has(photo),
  }[show];
  const matches = photos.filter((photo) => wanted(photo)
    && (!outcome || photo.outcome === Number(outcome))
    && photo.path.startsWith(folder)
    && photo.path.toLowerCase().includes(search.trim().toLowerCase()));
  page = Math.max(0, Math.min(turnTo, Math.ceil(matches.length / PAGE) - 1));
  const [first, last] = [page * PAGE, Math.min((page + 1) * PAGE, matches.length)];
  byId("cards").replaceChildren(...matches.slice(first, last).map(card));
  byId("matches").textContent = matches.length
    ? `Photos ${number(first + 1)} to ${number(last)} of ${number(matches.length)}`
    : "No photo matches these filters.";
  byId("previous").disabled = !first;
  byId("next").disabled = last === matches.length;
}

function tally(keysOf) {
  const groups = new Map();
  for (const photo of photos) {
    for (const key of keysOf(photo)) {
      if (!groups.has(key)) groups.set(key, { photos: 0, flagged: 0, outcomes: outcomes.map(() => 0) });
      const group = groups.get(key);
      group.photos += 1;
      group.flagged += Boolean(photo.flag);
      group.outcomes[photo.outcome] += 1;
    }
  }
  return [...groups];
}

function addCount(filter, key, name, group, lastCell) {
  byId(filter).append(new Option(name, key));
  const pick = () => {
    byId(filter).value = key;
    showCards();
    byId("photos").scrollIntoView();
  };
  const cells = [element("button", { className: "link", onclick: pick }, name), number(group.photos), number(group.flagged)];
  byId(`by-${filter}`).append(element("tr", {}, ...cells.map((cell) => element("td", {}, cell)), lastCell));
}

function showCounts() {
  const byOutcome = tally((photo) => [photo.outcome]).sort((a, b) => b[1].photos - a[1].photos);
  for (const [k, group] of byOutcome) {
    const share = bar((100 * group.photos) / byOutcome[0][1].photos);
    addCount("diagnosis", k, outcomes[k], group, element("td", { className: "bars" }, share));
  }
  const folders = tally(({ path }) => [...path.matchAll("/")].map((slash) => path.slice(0, slash.index + 1)));
  folders.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  const root = folders.findLast(([, group]) => group.photos === photos.length)?.[0] ?? "";
  for (const [folder, group] of folders.filter(([folder]) => folder.length >= root.length)) {
    const common = [...group.outcomes.entries()].filter(([, n]) => n).sort((a, b) => b[1] - a[1]);
    const words = common.map(([k, n]) => `${outcomes[k]}\u00a0${number(n)}`);
    const cell = element("td", { className: "words", title: words.join("\n") }, words.slice(0, 2).join(", "));
    addCount("folder", folder, folder.slice(root.length, -1) || "(all)", group, cell);
  }
  const flagged = photos.filter((photo) => photo.flag).length;
  byId("totals").textContent = `${number(photos.length)} photos, ${number(flagged)} to review.`;
}

for (const id of ["show", "diagnosis", "folder"]) byId(id).onchange = () => showCards();
byId("search").oninput = () => showCards();
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).onclick = () => {
    // Labelling has moved this page's finished photos out of the "not yet labelled" list.
    const drained = step > 0 && byId("show").value === "open" && document.querySelector(".card.mine");
    showCards(drained ? page : page + step);
    byId("photos").scrollIntoView();
  };
}
byId("evidence").onchange = (event) => byId("cards").classList.toggle("plain", !event.target.checked);
byId("download").onclick = download;
addEventListener("storage", () => {
  loadLabels();
  showDownload();
});
loadLabels();
showCounts();
showDownload();
showCards();
