// One page of the list of photos. No key changes a label here, except on a focused button.

const CARDS_A_PAGE = 48;
const FLAGS = {
  uncertain: "Uncertain",
  unfamiliar: "Unfamiliar: unlike the training photos",
  unreadable: "Unreadable",
};

// Puts the photo's picture and outline in a box, which takes the picture's shape.
function fillPicture(box, photo, whenMissing) {
  const image = element("img", { src: photo.picture, alt: photo.path || `Photo ${photo.index + 1}` });
  const takeShape = () => image.parentNode?.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
  image.onload = takeShape;
  image.onerror = () => {
    showWarning("unpictured");
    if (image.isConnected) whenMissing();
  };
  box.replaceChildren(image);
  if (image.naturalWidth) takeShape();
  if (photo.outline) box.append(element("img", { src: photo.outline, alt: "", className: "outline" }));
  return box;
}

function describe(photo) {
  const percentage = (percent) => (percent > 99 ? ">99%" : percent < 1 ? "<1%" : `${percent}%`);
  const chances = photo.candidates.flatMap(([k, percent]) => [
    element("div", { className: "chance" }, element("span", {}, ...breakable(classes[k])), element("span", {}, percentage(percent))),
    bar(percent),
  ]);
  const isLost = !photo.picture && photo.flag !== "unreadable";
  return [
    element("div", { className: "path" }, photo.path || `Photo ${photo.index + 1}`, photo.place && ` (GPS ${photo.place})`),
    photo.flag && element("div", { className: "flag" }, FLAGS[photo.flag]),
    isLost && element("div", { className: "flag" }, "The photo was gone, or had changed"),
    (chances.length || photo.note) && element("div", {}, ...chances, photo.note),
    photo.more && element("div", { className: "soft" }, `and ${photo.more} more not ruled out`),
    labelOf(photo) && element("b", { className: "yours" }, "✓ Your label: ", ...breakable(labelOf(photo))),
  ].filter(Boolean);
}

function card(photo, place) {
  const made = element("article", { className: labelOf(photo) ? "card mine" : "card", tabIndex: -1 }, ...describe(photo));
  made.dataset.photo = photo.index;
  if (!photo.picture) return made;

  const open = () => openViewer(photo);
  const confirm = element("button", { className: "confirm" }, "Confirm");
  confirm.onclick = (event) => {
    if (event.detail > 1) return; // another photo may have moved under a double click
    setLabels([[photo.id, diagnosisOf(photo)]]);
    showPage();
    byId("cards").children[place]?.focus({ preventScroll: true });
  };
  const mayConfirm = diagnosisOf(photo) && !labelOf(photo);
  const action = labelOf(photo) ? "Change…" : mayConfirm ? "Correct…" : "Label…";
  const picture = fillPicture(element("span", { className: "picture" }), photo, () => confirm.remove());
  made.prepend(element("button", { className: "frame", onclick: open, tabIndex: -1 }, picture));
  made.append(element("div", { className: "verdict" }, mayConfirm && confirm, element("button", { className: "correct", onclick: open }, action)));
  return made;
}

const pageNumber = (matches) => Math.max(1, Math.min(parseInt(view.page, 10) || 1, Math.ceil(matches.length / CARDS_A_PAGE)));

function showCards() {
  const matches = matchingPhotos();
  const first = (pageNumber(matches) - 1) * CARDS_A_PAGE;
  const shown = matches.slice(first, first + CARDS_A_PAGE);
  const last = first + shown.length;
  byId("cards").replaceChildren(...shown.map(card));
  byId("matches").textContent = matches.length
    ? `Photos ${number(first + 1)} to ${number(last)} of ${number(matches.length)}`
    : "No photo matches these filters.";
  byId("previous").disabled = !first;
  byId("next").disabled = last === matches.length;
  byId("start").disabled = !matches.some((photo) => photo.picture);
}

function turnPage(step) {
  stepTo({ page: String(pageNumber(matchingPhotos()) + step) });
  showCards();
  byId("photos").scrollIntoView();
}
