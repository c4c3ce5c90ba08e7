// What the reader is looking at. It stands in the address, so Back and reloading both restore it.

const FILTERS = ["show", "diagnosis", "folder", "search"];
const VIEW_PARTS = [...FILTERS, "page", "photo", "plain", "scroll"];
const SHOWN = new Map([
  ["left", isLeft],
  ["flagged", (photo) => photo.flag],
  ["sure", (photo) => !photo.flag],
  ["mine", labelOf],
  ["open", (photo) => photo.picture && !labelOf(photo)],
]);
const view = {};
let retryTimer;
let scrollTimer;

function readView() {
  clearTimeout(scrollTimer);
  clearTimeout(retryTimer);
  const address = new URLSearchParams(location.hash.slice(1));
  for (const part of VIEW_PARTS) view[part] = address.get(part) ?? "";
  if (!SHOWN.has(view.show)) view.show = "";
}

// A browser ignores or refuses changes of address that come too fast, so they are tried again.
function writeView(how) {
  clearTimeout(retryTimer);
  const hash = `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
  try {
    history[how](null, "", hash);
  } catch (error) {
    if (error.name !== "SecurityError") throw error;
  }
  if ((location.hash || "#") !== hash) retryTimer = setTimeout(writeView, 1000, how);
}

// Back returns from a step, but not from an adjustment.
function stepTo(changes) {
  noteScroll();
  Object.assign(view, changes);
  writeView("pushState");
}

function adjustView(changes) {
  Object.assign(view, changes);
  writeView("replaceState");
}

// Firefox's own record of the scroll does not outlast every reload.
function noteScroll() {
  const scroll = scrollY ? String(Math.round(scrollY)) : "";
  if (scroll !== view.scroll) adjustView({ scroll });
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(noteScroll, 80);
});

function matchingPhotos() {
  const isShown = SHOWN.get(view.show) ?? (() => true);
  const search = view.search.trim().toLowerCase();
  return photos.filter((photo) => isShown(photo)
    && (!view.diagnosis || headingsOf(outcomeOf(photo)).includes(view.diagnosis))
    && photo.path.startsWith(view.folder)
    && photo.path.toLowerCase().includes(search));
}
