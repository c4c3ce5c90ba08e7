// Labels that the first release's page left in the browser. It kept them by path, and a path may
// since have come to name another photo, so they are offered and never taken unasked.

const answeredKey = (key) => `slrq offered ${key}`;

function earlierLabels() {
  const found = [];
  withStorage((storage) => {
    for (const key of Object.keys(storage)) {
      const [, survey, path] = key.match(/^slrq ([0-9a-f]{12}) (.*)$/s) ?? [];
      if (data.surveys?.includes(survey) && !storage.getItem(answeredKey(key))) {
        found.push({ key, path, label: storage.getItem(key) });
      }
    }
  });
  return found;
}

function offerEarlierLabels() {
  const found = earlierLabels();
  if (!found.length) return;
  const byPath = new Map(photos.filter((photo) => photo.picture).map((photo) => [plainPath(photo.path), photo]));
  const photoOf = ({ path }) => byPath.get(plainPath(path));
  const close = (answered) => {
    withStorage((storage) => answered.forEach(({ key }) => storage.setItem(answeredKey(key), "1")));
    byId("earlier").hidden = true;
  };
  byId("earlier").hidden = false;
  byId("earlier-count").textContent = counted(found.length, "label");
  byId("earlier-ignore").onclick = () => close(found);
  byId("earlier-download").onclick = () => {
    downloadTable("slrq-labels-earlier.csv", [["path", "label"], ...found.map(({ path, label }) => [path, label])]);
  };
  byId("earlier-use").onclick = () => {
    const notLabelledSince = found.filter((old) => !labels.has(photoOf(old)?.id));
    tell(takeRecords(notLabelledSince.map(({ path, label }) => ({ path: plainPath(path), label }))));
    close(found.filter((old) => labels.has(photoOf(old)?.id)));
    showPage();
  };
}
