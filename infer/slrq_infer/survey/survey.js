// The photos behind a figure.

const AT_A_TIME = 60;
const { symptoms, groups } = JSON.parse(document.getElementById("data").textContent);
const dialog = document.getElementById("photos");
const cards = dialog.querySelector(".cards");
const more = document.getElementById("more");
let waiting = [];

function card({ path, picture, label, audited, percent }) {
  return element("article", {},
    picture && element("a", { href: picture, target: "_blank" },
      element("img", { src: picture, alt: "No picture", loading: "lazy" })),
    element("div", {}, element("b", {}, percent >= 0 && `${percent}% `), label),
    audited && element("div", {}, `Audit: ${audited}`),
    element("div", { className: "soft" }, path));
}

function showMore() {
  cards.append(...waiting.splice(0, AT_A_TIME).map(card));
  more.hidden = !waiting.length;
}

function showPhotos(figure) {
  const symptom = Number(figure.symptom);
  waiting = figure.groups.split(" ")
    .flatMap((group) => groups[group])
    .map(([path, picture, label, audited, percents]) => (
      { path, picture, label, audited, percent: percents?.[symptom] ?? -1 }))
    .sort((a, b) => b.percent - a.percent);
  dialog.querySelector("h2").textContent = `${symptoms[symptom]}: ${figure.name}`;
  dialog.querySelector("p").textContent = `${waiting.length.toLocaleString("en")} photos, each with `
    + `the model's probability of ${symptoms[symptom]} and its label. The likeliest come first.`;
  cards.replaceChildren();
  showMore();
  dialog.showModal();
}

more.onclick = showMore;
addEventListener("click", (event) => {
  const figure = event.target.closest("[data-groups]");
  if (figure) showPhotos(figure.dataset);
});
