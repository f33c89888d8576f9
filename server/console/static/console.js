// Every page works without this script. It adds moving through history in place, keys,
// live updates and local times.

import { hasDraft, isSending, restoreDrafts } from "./forms.js";
import { noteAddress, placeIn, returnTo } from "./place.js";

const POLL_MS = 1000;
const STALE_MS = 10_000;
const $ = (selector) => document.querySelector(selector);

function localiseTimes(root) {
  const two = (number) => String(number).padStart(2, "0");
  for (const time of root.querySelectorAll("time[datetime]")) {
    const at = new Date(time.dateTime);
    const clock = [at.getHours(), at.getMinutes(), at.getSeconds()].map(two).join(":");
    const day = `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;
    time.textContent = time.classList.contains("clock") ? clock : `${day} ${clock}`;
  }
}

// Changing a page into its next version. Nodes stay where they can, and with them the focus,
// typed text, open folds and scroll positions.

const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id;

function inUse(node) {
  if (node.querySelector("[data-keep]") && hasDraft(node)) return true;
  if (!node.matches("[data-keep]")) return false;
  // Taking a card away would slide another request's buttons under the pointer.
  if ($("[data-keep]:hover")) return true;
  return node.contains(document.activeElement) || hasDraft(node);
}

function morph(old, next, live) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  const ours = (name) => name !== "open";
  for (const name of old.getAttributeNames().filter(ours)) {
    if (!next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (ours(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const wanted = [...next.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  const kept = new Set();
  for (const node of [...old.children].filter((node) => node.id && !ids.has(node.id))) {
    if (live && node.id === "refused") kept.add(node);
    else if (live && inUse(node)) {
      node.classList.add("closed");
      kept.add(node);
    } else node.remove();
  }
  const spare = [...old.childNodes].filter((node) => !kept.has(node));
  const pairs = wanted.map((node) => {
    const place = spare.findIndex((other) => alike(other, node));
    return [place < 0 ? null : spare.splice(place, 1)[0], node];
  });
  for (const node of spare) node.remove();
  let cursor = old.firstChild;
  for (const [match, node] of pairs) {
    while (kept.has(cursor)) cursor = cursor.nextSibling;
    // Moving a node would blur it, so the others move round the one that has the focus.
    if (match && (match === cursor || match.contains(document.activeElement))) {
      cursor = match.nextSibling;
    } else old.insertBefore(match ?? node, cursor);
    if (match) morph(match, node, live);
  }
}

// A reader who has scrolled away from the end of the timeline is not moved by new events.
let scrolledAway = false;
let scrolledTo = null;
const timeline = () => $("#timeline .lines");

const isRead = (pane) =>
  pane.matches(":hover, :focus-within") || (scrolledAway && pane === timeline());

function noteScroll({ target: pane }) {
  if (pane !== timeline() || pane.scrollTop === scrolledTo) return;
  scrolledAway = pane.scrollHeight - pane.scrollTop - pane.clientHeight > 8 || !!$("#later");
  scrolledTo = null;
}
document.addEventListener("scroll", noteScroll, true);

const readersPlace = () => (timeline() && isRead(timeline()) ? placeIn(timeline()) : null);

// The server draws the lines round the latest event, unless it is told where the reader is.
function liveUrl() {
  const url = new URL(location.href);
  const place = readersPlace();
  if (place && !url.searchParams.has("at") && !url.searchParams.has("lines")) {
    url.searchParams.set("lines", place.id.replace("line-", ""));
  }
  return url.href;
}

function reveal(live = false) {
  for (const pane of document.querySelectorAll("[data-follows]")) {
    const item = pane.querySelector("[data-followed]");
    if (!item || (live && isRead(pane))) continue;
    const outer = pane.getBoundingClientRect();
    const inner = item.getBoundingClientRect();
    if (inner.top < outer.top || inner.bottom > outer.bottom) {
      pane.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
    }
    if (inner.left < outer.left || inner.right > outer.right) {
      pane.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
    }
  }
  if (!live) scrolledAway = false;
  if (!scrolledAway) scrolledTo = timeline()?.scrollTop;
}

// Loading. One request is under way at a time, and only the latest wish is waiting.

let wish = null;
let loading = null;
let dragging = false;
// Whether the address has moved on and the page could not follow it.
let behind = false;

function show(url, live = false) {
  wish = { url, live };
  loading ??= work().finally(() => (loading = null));
  return loading;
}

async function work() {
  while (wish) {
    const { url, live } = wish;
    wish = null;
    if (!live) $("main").setAttribute("aria-busy", "true");
    try {
      const response = await fetch(url);
      const usable = response.ok && !response.redirected;
      if (!usable && !live) return location.assign(url);
      if (!usable) throw new Error(response.statusText);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      // The reader may have begun to scroll meanwhile. The next poll then asks again.
      if (!(live && (wish || isSending() || url !== liveUrl()))) adopt(page, live);
    } catch {
      behind ||= !live;
      $("#offline").hidden = false;
    }
    $("main").removeAttribute("aria-busy");
  }
}

let drawn = Date.now();

function adopt(page, live) {
  drawn = Date.now();
  const point = $("#slider")?.getAttribute("value");
  localiseTimes(page);
  document.title = page.title;
  const place = live && readersPlace();
  morph($("#page"), page.querySelector("#page"), live);
  restoreDrafts();
  if (place) scrolledTo = returnTo(timeline(), place);
  behind = false;
  $("#offline").hidden = true;
  const slider = $("#slider");
  if (slider && !wish && !dragging) slider.value = slider.getAttribute("value");
  if (!live || point !== slider?.getAttribute("value")) reveal(live);
  if (!live) $("#announcer").textContent = $("#told")?.textContent ?? "";
}

function visit(url, replace = false) {
  if (url !== location.href) history[replace ? "replaceState" : "pushState"](null, "", url);
  noteAddress();
  return show(url);
}

function pointUrl(version) {
  const url = new URL(location.href);
  url.hash = "";
  url.searchParams.set("at", version);
  for (const name of ["lines", "near", "answered"]) url.searchParams.delete(name);
  return url.href;
}

// A run of slider movements, or a held key, makes one entry in the browser's history.
let entered = false;

document.addEventListener("input", ({ target }) => {
  if (target.id !== "slider") return;
  $("#point").textContent = Number(target.value).toLocaleString("en");
  if (dragging) show(pointUrl(target.value));
});
document.addEventListener("change", ({ target }) => {
  if (target.id === "slider") visit(pointUrl(target.value), entered);
});
document.addEventListener("pointerdown", ({ target }) => {
  dragging = target.id === "slider";
  entered = false;
});
for (const type of ["pointerup", "pointercancel"]) {
  document.addEventListener(type, () => (dragging = false));
}

document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  const link = event.target.closest("a[href]");
  if (!link || !$("#slider") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) {
    return;
  }
  const url = new URL(link.getAttribute("href"), location.href);
  if (url.pathname !== location.pathname || url.hash) return;
  event.preventDefault();
  visit(url.href);
});

window.addEventListener("popstate", () => {
  noteAddress();
  if ($("#slider")) show(location.href);
});

document.addEventListener("keydown", async (event) => {
  const { target, key } = event;
  entered = event.repeat;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const slider = $("#slider");
  if (!slider || target.matches("input:not(#slider), textarea, select")) return;
  const arrows = target.closest("#slider, [tabindex='0']") ? {} : { ArrowLeft: -1, ArrowRight: 1 };
  const step = { j: 1, k: -1, ...arrows }[key];
  if (step) {
    event.preventDefault();
    slider.stepUp(step);
    visit(pointUrl(slider.value), entered);
  } else if ($(`[data-key="${CSS.escape(key)}"]`)) {
    event.preventDefault();
    if (event.repeat && loading) return;
    while (loading) await loading; // The link depends on the point that is being loaded.
    const link = $(`[data-key="${CSS.escape(key)}"]`);
    if (link.href) visit(link.href, entered);
  }
});

// An agent's output is no event, so it grows while the log does not.
async function refreshOutput(card) {
  const response = await fetch(card.dataset.source);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const next = page.querySelector("#output");
  if (next) morph(card, next, true);
}

// Asking whether the log has grown holds no connection open, so any number of tabs can be live.
async function poll() {
  const position = $("#page").dataset.position;
  if (position && !document.hidden && !isSending() && !loading && !dragging) {
    try {
      const response = await fetch("/position");
      const usable = response.ok && !response.redirected;
      $("#offline").hidden = usable;
      const grown = usable && (await response.text()) !== position;
      // A runner or a worker can die without an event.
      const aged = usable && Date.now() - drawn > STALE_MS && $("[data-ages], .badge.running");
      if (usable && behind) await show(location.href);
      else if ((grown || aged) && !loading && !dragging) await show(liveUrl(), true);
      else if (usable && $("#output")) await refreshOutput($("#output"));
    } catch {
      $("#offline").hidden = false;
    }
  }
  setTimeout(poll, POLL_MS);
}

// The server reads typed times in the zone in which they are shown.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `toedac_zone=${zone}|${-new Date().getTimezoneOffset()}; path=/; samesite=lax`;

// A form that was refused. Its page gets its own address back, and its text counts as typed, which
// a live update leaves alone.
function takeUpRefusal(note) {
  history.replaceState(null, "", note.dataset.address);
  for (const field of note.closest("form")?.querySelectorAll("input, textarea, option") ?? []) {
    if (field.matches("[type='hidden'], [type='range']")) continue;
    const held = field.matches("option") ? "selected" : field.checked ? "checked" : "value";
    field[held] = field[held];
  }
  note.closest("details")?.setAttribute("open", "");
}

if ($("#refused")) takeUpRefusal($("#refused"));
noteAddress();
document.documentElement.classList.add("scripted");
localiseTimes(document);
reveal();
setTimeout(poll, POLL_MS);
