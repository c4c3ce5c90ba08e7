// Labelling one photo after another. Letters always go to the box, so a typed name is never taken
// for a run of shortcuts.

const viewer = byId("viewer");
const typed = byId("typed");
let queue = []; // fixed on opening, so that labelling does not shift it
let current;
let offers = [];
let offered = 0;

// Each answer's key. A class that is named by a digit has that digit, and plain classes come first.
function assignKeys() {
  const digits = [..."1234567890"];
  const free = digits.filter((digit) => !classes.includes(digit));
  const ordered = [...classes].sort((a, b) => splitName(a).length - splitName(b).length);
  return new Map([
    ...ordered.map((name) => [name, digits.includes(name) ? name : free.shift()]),
    ...NON_CLASSES.map((name, k) => [name, ",."[k]]),
  ]);
}

const answerKeys = assignKeys();

function answerButton(name) {
  const key = answerKeys.get(name);
  const button = element("button", { value: name, onclick: () => answer(name) });
  button.append(...(key ? [element("kbd", {}, key), " "] : []), ...breakable(name));
  button.setAttribute("aria-pressed", name === labelOf(current));
  return button;
}

function showOffers() {
  byId("offers").replaceChildren(...offers.map(({ name, isNew }, k) => {
    const button = element("button", { value: name, tabIndex: -1, onclick: () => answer(name) }, isNew && "New class: ", ...breakable(name));
    button.setAttribute("role", "option");
    button.setAttribute("aria-selected", k === offered);
    return button;
  }));
  typed.setAttribute("aria-expanded", offers.length > 0);
}

function setTyped(text) {
  if (typed.value !== text) typed.value = text;
  const found = offersFor(text);
  offers = found.offers;
  offered = 0;
  byId("refusal").textContent = found.refusal;
  byId("refusal").hidden = !found.refusal;
  showOffers();
}

function stopTyping() {
  setTyped("");
  byId("panel").focus({ preventScroll: true });
}

// What Enter gives. It never replaces the reader's own label.
const standingAnswer = () => labelOf(current) ?? diagnosisOf(current);

function showPanel() {
  const place = queue.indexOf(current);
  byId("place").textContent = `${number(place + 1)} of ${number(queue.length)}`;
  byId("back").disabled = place === 0;
  byId("forward").disabled = place === queue.length - 1;
  byId("about").replaceChildren(...describe(current));
  byId("answers").replaceChildren(...[...new Set([...answerKeys.keys(), ...knownClasses()])].map(answerButton));
  byId("confirm").hidden = data.kind !== "review";
  byId("confirm").disabled = !standingAnswer();
  byId("confirm").replaceChildren(
    element("kbd", {}, "Enter"),
    labelOf(current) ? " Keep " : " Confirm ",
    ...breakable(standingAnswer() ?? ""),
  );
  byId("remove").disabled = !labelOf(current);
  showTools();
}

function showPhoto(photo) {
  current = photo;
  byId("labelling").hidden = false;
  stagePhoto(photo, () => { byId("labelling").hidden = true; });
  const next = queue[queue.indexOf(photo) + 1];
  if (next) element("img", { src: next.picture }); // so that it is ready
  stopTyping();
  showPanel();
  byId("panel").scrollTop = 0;
}

const addressOf = (photo) => `${photo.index}-${photo.id}`;

function goTo(photo) {
  adjustView({ photo: addressOf(photo) });
  showPhoto(photo);
}

function move(step) {
  const photo = queue[queue.indexOf(current) + step];
  if (photo) goTo(photo);
  return Boolean(photo);
}

function answer(name) {
  if (!name || byId("labelling").hidden) return;
  setLabels([[current.id, name]]);
  const said = `Photo ${number(queue.indexOf(current) + 1)} is ${name}.`;
  if (move(1)) {
    byId("last").textContent = said;
  } else {
    byId("last").textContent = `${said} That was the last one here; now download your labels.`;
    stopTyping();
    showPanel();
  }
}

function removeLabel() {
  setLabels([[current.id, ""]]);
  byId("last").textContent = "";
  stopTyping();
  showPanel();
}

function undoInViewer() {
  const ids = undoLabels();
  if (!ids.length) return;
  byId("last").textContent = ids.length > 1 ? `Undid ${counted(ids.length, "label")}.` : "Undone.";
  const photo = ids.length === 1 && photos.find((each) => each.id === ids[0] && each.picture);
  if (photo && !queue.includes(photo)) queue = [...queue, photo].sort((a, b) => a.index - b.index);
  goTo(photo || current);
}

// Opens or closes, as the address says. The page may have been made again with other photos.
function showViewer() {
  const [index, id] = view.photo.split("-");
  const photo = [photos[index], ...photos].find((each) => each?.picture && each.id === id);
  if (!photo) {
    viewer.close();
    return;
  }
  const matches = new Set(matchingPhotos());
  queue = photos.filter((each) => each === photo || (each.picture && matches.has(each)));
  if (!viewer.open) viewer.showModal();
  byId("last").textContent = "";
  showPhoto(photo);
}

function openViewer(photo) {
  stepTo({ photo: addressOf(photo) });
  showViewer();
}

// The list then shows the photo that the reader had come to.
function closeViewer() {
  viewer.close();
  const matches = matchingPhotos();
  const place = Math.min(matches.filter((photo) => photo.index < current.index).length, matches.length - 1);
  const page = Math.floor(place / CARDS_A_PAGE) + 1;
  adjustView({ photo: "", page: page > 1 ? String(page) : "" });
  showPage();
  const reached = byId("cards").children[place % CARDS_A_PAGE];
  reached?.focus({ preventScroll: true });
  reached?.scrollIntoView({ block: "nearest" });
}

function offerAnother(step) {
  offered = Math.max(0, Math.min(offered + step, offers.length - 1));
  showOffers();
}

function typingAction(key) {
  return {
    Enter: () => answer(offers[offered]?.name),
    Escape: stopTyping,
    ArrowDown: () => offerAnother(1),
    ArrowUp: () => offerAnother(-1),
  }[key];
}

function shortcutAction(event) {
  const pan = (right, down) => stage.scrollBy((right * stage.clientWidth) / 4, (down * stage.clientHeight) / 4);
  const once = (action) => () => event.repeat || action(); // a held key must not label unseen photos
  const [name] = [...answerKeys].find(([, key]) => key === event.key) ?? [];
  if (name) return once(() => answer(name));
  if (["Enter", " "].includes(event.key) && event.target.matches("button, input")) return undefined;
  return {
    "Enter": once(() => answer(standingAnswer())),
    "Backspace": once(undoInViewer),
    "Delete": once(removeLabel),
    "Escape": once(closeViewer),
    "ArrowLeft": () => (zoom > 1 ? pan(-1, 0) : move(-1)),
    "ArrowRight": () => (zoom > 1 ? pan(1, 0) : move(1)),
    "ArrowUp": zoom > 1 && (() => pan(0, -1)),
    "ArrowDown": zoom > 1 && (() => pan(0, 1)),
    " ": () => zoomTo(zoom > 1 ? 1 : ZOOM_STEP ** 2),
    "+": () => zoomTo(zoom * ZOOM_STEP),
    "=": () => zoomTo(zoom * ZOOM_STEP),
    "-": () => zoomTo(zoom / ZOOM_STEP),
  }[event.key];
}

const isLetter = (event) => /^\p{L}$/u.test(event.key);

function startTyping(letter) {
  typed.focus();
  setTyped(typed.value + letter);
}

function viewerAction(event) {
  if (event.target === typed) return typingAction(event.key);
  return isLetter(event) ? () => startTyping(event.key) : shortcutAction(event);
}

typed.oninput = () => setTyped(typed.value);
viewer.oncancel = closeViewer;
// After a click, Enter is to confirm, and not to press that button again.
viewer.onclick = (event) => {
  if (event.detail && event.target !== typed) byId("panel").focus({ preventScroll: true });
};
byId("confirm").onclick = () => answer(standingAnswer());
byId("remove").onclick = removeLabel;
byId("back").onclick = () => move(-1);
byId("forward").onclick = () => move(1);
byId("close").onclick = closeViewer;
