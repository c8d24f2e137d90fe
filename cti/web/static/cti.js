// Conveniences only: every page works without this file.

const POLL_MILLISECONDS = 1000;

// A live page fetches itself and takes over the parts that changed, so it has one template.
async function follow() {
  const offline = document.getElementById("offline");
  if (document.hidden) return setTimeout(follow, POLL_MILLISECONDS);
  try {
    const response = await fetch(location.href);
    if ([401, 404].includes(response.status)) return location.reload();
    const fresh = await takeOver(response);
    document.title = fresh.title;
    if (offline) offline.hidden = true;
    if (!fresh.querySelector("[data-live]")) {
      document.querySelector("[data-takes-focus]")?.focus({ preventScroll: true });
      return;
    }
  } catch {
    if (offline) offline.hidden = false;
  }
  setTimeout(follow, POLL_MILLISECONDS);
}

async function takeOver(response) {
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-updates]")) {
    update(part, fresh.getElementById(part.id));
  }
  return fresh;
}

function update(part, fresh) {
  // A form's CSRF token differs in every answer, and replacing the form would drop the focus.
  const content = (element) => element.innerHTML.replace(/<input type="hidden"[^>]*>/g, "");
  if (!fresh || content(fresh) === content(part)) return;
  const wasAtEnd = part.scrollTop + part.clientHeight >= part.scrollHeight - 4;
  const link = part.contains(document.activeElement) && document.activeElement.href;
  part.replaceChildren(...fresh.childNodes);
  [...part.querySelectorAll("a")].find((a) => a.href === link)?.focus({ preventScroll: true });
  if (wasAtEnd) part.scrollTop = part.scrollHeight;
}

if (document.querySelector("[data-live]")) setTimeout(follow, POLL_MILLISECONDS);

// In a large repository, a codelet's hints follow its page.
const late = document.querySelector("[data-follows]");
if (late) {
  const link = late.querySelector("[role=status] a");
  link.textContent = "Ranking the hints…";
  fetch(late.dataset.follows).then(takeOver).catch(() => (link.textContent = "Show the hints"));
}

// On a phone a menu scrolls, and may hide the page's own entry.
for (const entry of document.querySelectorAll(":is(.top nav, .tabs) [aria-current]")) {
  const menu = entry.parentElement;
  menu.scrollLeft = entry.offsetLeft - menu.offsetLeft - menu.clientWidth / 2;
}

// A second click would queue a second job. A disabled button would not send its value.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.ariaBusy) event.preventDefault();
  event.target.ariaBusy = "true";
  setTimeout(() => (event.target.ariaBusy = null), 5000);
});

window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

for (const button of document.querySelectorAll("[data-copies]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const text = document.getElementById(button.dataset.copies);
    getSelection().selectAllChildren(text);
    // Without HTTPS, a browser offers only the older way.
    if (navigator.clipboard) await navigator.clipboard.writeText(text.textContent);
    else document.execCommand("copy");
    button.textContent = "Copied";
  });
}

for (const button of document.querySelectorAll("[data-goes-back]")) {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
}

// A third tick takes the place of the oldest.
const twoTrials = document.getElementById("two-trials");
if (twoTrials) {
  const boxes = [...twoTrials.elements].filter((box) => box.name === "trial");
  let ticked = [];
  const count = () => {
    ticked = [...new Set([...ticked, ...boxes])].filter((box) => box.checked);
    while (ticked.length > 2) ticked.shift().checked = false;
    twoTrials.querySelector("button").disabled = !ticked.length;
  };
  for (const box of boxes) box.addEventListener("change", count);
  window.addEventListener("pageshow", count);
}

// Only for a pointer: with the keyboard, passing over each option would load a page.
let byPointer = false;
document.addEventListener("pointerdown", () => (byPointer = true));
document.addEventListener("keydown", () => (byPointer = false));
document.addEventListener("change", ({ target }) => {
  const isBox = target.matches(":is(.filters, .switch) [type=checkbox]");
  if (isBox || (byPointer && target.matches(".filters select"))) target.form.submit();
});
