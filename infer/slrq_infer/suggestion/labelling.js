"use strict";
const KEYS = [..."1234567890abcdefghijklmopqrstuvwyz"];
const NON_CLASS_KEYS = ["x", "n"];
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const labels = data.rows.map(() => "");
let current = 0;

function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    byId("unsaved").hidden = false;
  }
}

const storageKey = (index) => `${data.store} ${data.rows[index][data.idColumn]}`;

function loadLabels() {
  withStorage((storage) => {
    for (const index of labels.keys()) labels[index] = storage.getItem(storageKey(index)) ?? "";
  });
}

// Each answer with its key. Labels that the person added come last, and have none.
function answers() {
  return new Map([
    ...data.classes.map((name, k) => [name, KEYS[k]]),
    ...data.nonClasses.map((name, k) => [name, NON_CLASS_KEYS[k]]),
    ...labels.filter((name) => name && ![...data.classes, ...data.nonClasses].includes(name)).map((name) => [name]),
  ]);
}

function answer(name) {
  labels[current] = name;
  withStorage((storage) => storage.setItem(storageKey(current), name));
  show(current + 1);
}

function answerButton([name, key]) {
  const button = Object.assign(document.createElement("button"), { value: name, onclick: () => answer(name) });
  button.setAttribute("aria-pressed", name === labels[current]);
  button.append(Object.assign(document.createElement("kbd"), { textContent: key ?? "" }), name);
  return button;
}

function show(index) {
  current = Math.max(0, Math.min(index, labels.length - 1));
  const left = labels.filter((label) => !label).length;
  byId("picture").src = data.pictures[current];
  byId("place").textContent = `${current + 1} of ${labels.length}`;
  byId("answers").replaceChildren(...[...answers()].map(answerButton));
  byId("left").textContent = left ? `${left} left` : "All answered";
  byId("previous").disabled = current === 0;
  byId("next").disabled = current === labels.length - 1;
}

// A class that is typed with other spaces or capitals must not become a second one.
function answerTyped(event) {
  event.preventDefault();
  const plain = (name) => name.toLowerCase().replace(/[\s_]/g, "").split("+").sort().join("+");
  const typed = byId("typed").value.trim();
  byId("typed").value = "";
  byId("typed").blur();
  if (typed) answer([...answers().keys()].find((name) => plain(name) === plain(typed)) ?? typed);
}

function onKey(event) {
  if (event.target === byId("typed") || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const [name] = [...answers()].find(([, key]) => key === event.key.toLowerCase()) ?? [];
  if (step) show(current + step);
  else if (name && !event.repeat) answer(name);
}

function download() {
  const risky = new RegExp(`^${data.formula}`);
  const cell = (text) => `"${(risky.test(text) ? "'" : "") + text.replaceAll('"', '""')}"`;
  const rows = data.rows.map((row, index) => row.with(data.labelColumn, labels[index]));
  const lines = [data.header, ...rows].map((row) => `${row.map(cell).join(",")}\n`);
  const table = new Blob(["\ufeff", ...lines], { type: "text/csv" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(table), download: data.tableName }).click();
}

byId("previous").onclick = () => show(current - 1);
byId("next").onclick = () => show(current + 1);
byId("other").onsubmit = answerTyped;
byId("download").onclick = download;
addEventListener("keydown", onKey);
addEventListener("storage", () => {
  loadLabels();
  show(current);
});
loadLabels();
show(labels.includes("") ? labels.indexOf("") : labels.length - 1);
