// The shortcuts. templates/parts/shortcuts.html and docs/reference/web.md list them.

const SECOND_KEY_MILLISECONDS = 1500;
const TYPED_IN = "textarea, select, input:not([type=checkbox], [type=radio])";
const TURNED_OFF = "cti-shortcuts-off";

const help = document.getElementById("shortcuts");
const helpButton = document.getElementById("show-shortcuts");
const inUse = document.getElementById("shortcuts-on");
let goUntil = 0;

function search() {
  const box = document.querySelector("input[type=search]");
  if (!box) return location.assign(`${document.querySelector(".brand").href}#search-box`);
  box.focus();
  box.select();
}

// From wherever the focus is, so that Tab and these keys can be mixed.
function step(forwards) {
  const rows = [...document.querySelectorAll("[data-row]")].filter((row) => row.offsetParent);
  const side = forwards ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = rows.filter((row) => document.activeElement.compareDocumentPosition(row) & side);
  beyond.at(forwards ? 0 : -1)?.focus();
}

const actions = {
  "/": search,
  "?": () => help.showModal(),
  j: () => step(true),
  k: () => step(false),
  n: () => document.querySelector("a[rel=next]")?.click(),
  p: () => document.querySelector("a[rel=prev]")?.click(),
  g: () => (goUntil = Date.now() + SECOND_KEY_MILLISECONDS),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || help.open || !inUse.checked) return;
  if (event.target.matches(TYPED_IN)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const places = Date.now() < goUntil ? [...document.querySelectorAll("[data-go]")] : [];
  const place = places.find((link) => link.dataset.go === event.key);
  const action = place ? () => place.click() : actions[event.key];
  goUntil = 0;
  if (!action) return;
  event.preventDefault();
  action();
});

helpButton.hidden = false;
helpButton.addEventListener("click", () => help.showModal());
inUse.checked = !localStorage.getItem(TURNED_OFF);
inUse.addEventListener("change", () => localStorage.setItem(TURNED_OFF, inUse.checked ? "" : "1"));
