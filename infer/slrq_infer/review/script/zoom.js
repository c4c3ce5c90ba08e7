// The large picture. A page cannot read a local file, so it cannot be sure that a photo's own file
// is still that photo. The stored picture is therefore shown first, and stays in view as an inset.

const ZOOM_STEP = 2;
const MOST_ZOOM = 16;
const stage = byId("stage");
const canvas = byId("canvas");
let zoom = 1;
let staged;
let fullImage;
let drag;

function stagePhoto(photo, whenMissing) {
  staged = photo;
  fullImage = undefined;
  fillPicture(canvas, photo, whenMissing);
  byId("inset").src = photo.picture;
  byId("sharpness").textContent = "";
  zoomTo(1);
}

function mayBeStaged(image) {
  const shapeOf = (each) => each.naturalWidth / each.naturalHeight;
  const hasItsShape = Math.abs(shapeOf(image) / shapeOf(canvas.firstChild) - 1) < 0.05;
  return !staged.pixels || (image.naturalWidth * image.naturalHeight === staged.pixels && hasItsShape);
}

function loadFullImage() {
  const image = element("img", { src: staged.zoomed, alt: "", className: "full" });
  fullImage = image;
  const finish = (isUsable) => {
    if (image !== fullImage) return;
    if (isUsable) canvas.firstChild.after(image);
    const source = staged.pixels ? "From the photo's own file, which should match the inset" : "";
    byId("sharpness").textContent = isUsable ? source : "The full photo has moved or changed, so this is a smaller copy";
    showZoom();
  };
  image.onload = () => finish(mayBeStaged(image));
  image.onerror = () => finish(false);
}

function showZoom() {
  const isZoomed = zoom > 1;
  stage.classList.toggle("zoomed", isZoomed);
  if (fullImage) fullImage.hidden = !isZoomed;
  byId("inset").hidden = !isZoomed;
  byId("sharpness").hidden = !isZoomed || !byId("sharpness").textContent;
  byId("zoom-out").disabled = !isZoomed;
  byId("zoom-in").disabled = zoom === MOST_ZOOM;
}

// The point under the pointer, or else the middle, stays where it is.
function zoomTo(wanted, pointer) {
  const frame = stage.getBoundingClientRect();
  const x = pointer?.clientX ?? frame.left + frame.width / 2;
  const y = pointer?.clientY ?? frame.top + frame.height / 2;
  const before = canvas.getBoundingClientRect();
  zoom = Math.max(1, Math.min(wanted, MOST_ZOOM));
  canvas.style.setProperty("--zoom", zoom);
  const after = canvas.getBoundingClientRect();
  stage.scrollBy(
    after.left + ((x - before.left) * after.width) / before.width - x,
    after.top + ((y - before.top) * after.height) / before.height - y,
  );
  if (zoom > 1 && staged.zoomed && !fullImage) loadFullImage();
  showZoom();
}

// A finger pans by scrolling, so only a mouse needs dragging.
stage.onpointerdown = (event) => {
  drag = { x: event.clientX, y: event.clientY, distance: 0 };
};
stage.onpointermove = (event) => {
  if (!drag || event.buttons !== 1 || event.pointerType !== "mouse") return;
  const [right, down] = [drag.x - event.clientX, drag.y - event.clientY];
  stage.scrollBy(right, down);
  drag = { x: event.clientX, y: event.clientY, distance: drag.distance + Math.hypot(right, down) };
};
stage.onclick = (event) => {
  if (!(drag?.distance > 4)) zoomTo(zoom > 1 ? 1 : ZOOM_STEP ** 2, event);
};
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomTo(zoom * ZOOM_STEP ** Math.max(-0.5, Math.min(-event.deltaY / 200, 0.5)), event);
}, { passive: false });
byId("zoom-in").onclick = () => zoomTo(zoom * ZOOM_STEP);
byId("zoom-out").onclick = () => zoomTo(zoom / ZOOM_STEP);
