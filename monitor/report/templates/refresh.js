// Fetches this page again every few seconds and updates <main>, without moving the reader.
"use strict";

const periodMs = 1000 * document.body.dataset.refreshS;
const timeoutMs = 3 * periodMs;
const updated = document.getElementById("updated");
const stale = document.getElementById("stale");
const pause = document.getElementById("pause");

let shownAt = new Date();
// Whether the page has had anything to show yet, or only word that the monitor is starting.
let hasContent = !("starting" in document.body.dataset);
let paused = false;
let timer;

// The rows and cards that are on the screen, and how far down it each one is.
function placesInView() {
  return [...document.querySelectorAll("[data-place], h2")]
    .map((element) => ({ id: element.id, box: element.getBoundingClientRect() }))
    .filter(({ box }) => box.bottom > 0 && box.top < innerHeight)
    .sort((a, b) => Math.abs(a.box.top) - Math.abs(b.box.top));
}

// Replaces only what differs, so that selected text and a screen reader's position survive.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const children = [...fresh.childNodes];
  if (old.childNodes.length === children.length && old.cloneNode().isEqualNode(fresh.cloneNode())) {
    [...old.childNodes].forEach((child, index) => patch(child, children[index]));
  } else {
    old.replaceWith(fresh);
  }
}

function show(page) {
  document.title = page.title;
  // A reader at the very top stays there, and so sees what is new.
  const places = scrollY > 0 ? placesInView() : [];
  const focusId = document.activeElement.id;
  for (const { id } of document.querySelectorAll("details[open]")) {
    page.getElementById(id)?.setAttribute("open", "");
  }
  patch(document.querySelector("main"), page.querySelector("main"));
  const place = places.find(({ id }) => document.getElementById(id));
  if (place) {
    scrollBy(0, document.getElementById(place.id).getBoundingClientRect().top - place.box.top);
  }
  if (focusId) document.getElementById(focusId)?.focus({ preventScroll: true });
}

// An empty warning means that the page is live.
function warn(warning) {
  // Writing the same words again would make a screen reader repeat them.
  if (stale.textContent !== warning) stale.textContent = warning;
  showState();
}

function showState() {
  const time = shownAt.toISOString().slice(11, 19);
  const state = paused ? `Paused at ${time} UTC` : `Updated ${time} UTC`;
  updated.textContent = stale.textContent || !hasContent ? "Not live" : state;
}

// Leaves the content where it is, greyed, and says how old it is.
function keepOld(reason) {
  const [day, time] = shownAt.toISOString().split(/[T.]/);
  document.title = `${reason} · vanewatch`;
  warn(`${reason}.${hasContent ? ` This is how things stood on ${day} at ${time} UTC.` : ""}`);
}

async function fetchPage() {
  try {
    const signal = AbortSignal.timeout(timeoutMs);
    const response = await fetch(location.href, { cache: "no-store", signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    // A proxy's error or login page is not the monitor either.
    return response.ok && page.body.dataset.refreshS ? page : null;
  } catch {
    return null;
  }
}

async function refresh() {
  if (paused || document.hidden) return;
  const page = await fetchPage();
  if (paused) return;
  if (!page) {
    keepOld("Cannot reach the monitor");
  } else if ("starting" in page.body.dataset) {
    keepOld("The monitor is starting");
  } else {
    show(page);
    shownAt = new Date();
    hasContent = true;
    warn(page.getElementById("stale").textContent);
  }
  refreshIn(periodMs);
}

function refreshIn(delayMs) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delayMs);
}

pause.hidden = false;
pause.addEventListener("click", () => {
  paused = !paused;
  pause.textContent = paused ? "Resume" : "Pause";
  showState();
  refreshIn(0);
});
document.addEventListener("visibilitychange", () => refreshIn(0));
showState();
refreshIn(periodMs);
