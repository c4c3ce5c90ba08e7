// The page's data, and the small elements that its parts share.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const { classes, rules } = data;

const numberFormat = new Intl.NumberFormat("en");
const number = (n) => numberFormat.format(n);
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

function bar(percent) {
  const made = element("div", { className: "bar" });
  made.style.width = `${percent}%`;
  return made;
}

// A long name then breaks between its words.
function breakable(name) {
  return name.split(/(?<=[_+/])/).flatMap((piece) => [piece, element("wbr")]);
}

function showWarning(name, shown = true) {
  for (const warning of all(`.${name}`)) warning.hidden = !shown;
}
