// Putting the parts together.

let downloaded; // the last step before the last download

function tell(message) {
  byId("loaded").textContent = message;
  byId("loaded").hidden = !message;
}

function showTools() {
  const labelled = labelledPhotos().length;
  const left = workLeft();
  for (const place of all(".left")) place.textContent = left;
  for (const button of all(".undo")) button.disabled = !undoable.length;
  for (const button of all(".download")) {
    button.textContent = `Download (${number(labelled)})`;
    button.disabled = !labelled;
  }
}

function showOutlines() {
  document.body.classList.toggle("plain", Boolean(view.plain));
  for (const box of all(".outlines")) box.checked = !view.plain;
}

function showPage() {
  showCounts();
  for (const filter of FILTERS) {
    if (byId(filter).value !== view[filter]) byId(filter).value = view[filter];
  }
  showOutlines();
  showCards();
  showTools();
}

function showLabels() {
  if (viewer.open) showPanel();
  else showPage();
}

function restore() {
  readLabels();
  readView();
  showPage();
  scrollTo(0, Number(view.scroll) || 0);
  showViewer();
}

function undo() {
  if (viewer.open) {
    undoInViewer();
  } else {
    undoLabels();
    tell("");
    showPage();
  }
}

function labelInTurn() {
  const pictured = matchingPhotos().filter((photo) => photo.picture);
  const first = pictured.find((photo) => !labelOf(photo)) ?? pictured[0];
  if (first) openViewer(first);
}

function listAction(event) {
  const photo = photos[event.target.closest(".card")?.dataset.photo];
  if (event.key === "Enter" && !event.target.matches("button, input, select")) {
    return () => (photo?.picture ? openViewer(photo) : labelInTurn());
  }
  // Only on the label control itself: after Confirm, the focus may be on another photo's card.
  if (!isLetter(event) || !event.target.matches(".verdict button")) return undefined;
  return () => {
    openViewer(photo);
    startTyping(event.key);
  };
}

function actionFor(event) {
  if (event.isComposing || event.altKey) return undefined;
  if (!event.ctrlKey && !event.metaKey) return viewer.open ? viewerAction(event) : listAction(event);
  const isInText = event.target.matches("input[type=text], input[type=search]");
  return event.key === "z" && !event.shiftKey && !isInText ? undo : undefined;
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (action) {
    event.preventDefault();
    action();
  }
});

for (const filter of ["show", "diagnosis", "folder"]) {
  byId(filter).onchange = () => {
    stepTo({ [filter]: byId(filter).value, page: "" });
    showCards();
  };
}
byId("search").oninput = () => {
  adjustView({ search: byId("search").value, page: "" });
  showCards();
};
for (const box of all(".outlines")) {
  box.onchange = () => {
    adjustView({ plain: box.checked ? "" : "1" });
    showOutlines();
  };
}
for (const button of all(".undo")) button.onclick = undo;
for (const button of all(".download")) {
  button.onclick = () => {
    downloadLabels();
    downloaded = undoable.at(-1);
  };
}
byId("start").onclick = labelInTurn;
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("load").onclick = () => byId("file").click();
byId("loaded").onclick = () => tell("");
byId("file").onchange = async () => {
  const [file] = byId("file").files;
  if (!file) return;
  tell(await loadLabels(file));
  byId("file").value = "";
  showPage();
};

// Another tab that loads a table sends an event for each label, so they are shown together.
let redrawTimer;
addEventListener("storage", ({ key, newValue }) => {
  if (key === null) readLabels();
  else if (key.startsWith(KEY_PREFIX)) takeFromOtherTab(key.slice(KEY_PREFIX.length), newValue);
  else return;
  clearTimeout(redrawTimer);
  redrawTimer = setTimeout(showLabels, 20);
});
addEventListener("popstate", restore);
addEventListener("pageshow", (event) => event.persisted && restore());
addEventListener("beforeunload", (event) => {
  if (unsaved.size && downloaded !== undoable.at(-1)) event.preventDefault();
});

checkStorage();
offerEarlierLabels();
restore();
