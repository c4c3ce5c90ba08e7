// The reader's labels, by content id. Each has its own key, so that two tabs never undo each other.

const labels = new Map();
const unsaved = new Map(); // changes that the browser would not store
const undoable = [];
const KEY_PREFIX = `slrq ${data.store} `;

// A label may have been given on the page of a model that spells it otherwise.
const spelled = new Map();
function inThisModel(label) {
  if (!spelled.has(label)) spelled.set(label, standardName(label, classes));
  return spelled.get(label);
}

// Gives false if the browser refuses.
function withStorage(action) {
  try {
    action(localStorage);
    return true;
  } catch {
    showWarning("unsaved");
    return false;
  }
}

function remember(id, label) {
  if (label) labels.set(id, inThisModel(label));
  else labels.delete(id);
}

function readLabels() {
  labels.clear();
  withStorage((storage) => {
    for (const key of Object.keys(storage)) {
      if (key.startsWith(KEY_PREFIX)) remember(key.slice(KEY_PREFIX.length), storage.getItem(key));
    }
  });
  for (const [id, label] of unsaved) remember(id, label);
}

function writeLabel(id, label) {
  const key = KEY_PREFIX + id;
  const saved = withStorage((storage) => (label ? storage.setItem(key, label) : storage.removeItem(key)));
  if (saved) unsaved.delete(id);
  else unsaved.set(id, label);
  remember(id, label);
}

// One step to undo, from pairs of an id and its label. An empty label removes it.
function setLabels(pairs) {
  const changes = pairs
    .map(([id, after]) => ({ id, after, before: labels.get(id) ?? "" }))
    .filter(({ before, after }) => before !== after);
  for (const { id, after } of changes) writeLabel(id, after);
  if (changes.length) undoable.push(changes);
}

// Gives the ids of the last step. A label that another tab has changed since then stays.
function undoLabels() {
  const changes = undoable.pop() ?? [];
  for (const { id, before, after } of changes) {
    if ((labels.get(id) ?? "") === (after && inThisModel(after))) writeLabel(id, before);
  }
  return changes.map(({ id }) => id);
}

function checkStorage() {
  withStorage((storage) => {
    storage.setItem("slrq check", "1");
    storage.removeItem("slrq check");
  });
}

function takeFromOtherTab(id, label) {
  unsaved.delete(id);
  remember(id, label);
}
