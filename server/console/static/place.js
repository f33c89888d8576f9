// Keeping the reader's place: in a list that grows, and on the pages above this one.

export function placeIn(pane) {
  const top = pane.getBoundingClientRect().top;
  const lines = [...pane.querySelectorAll("[id^='line-']")];
  const line = lines.find((each) => each.getBoundingClientRect().bottom > top);
  return line && { id: line.id, offset: line.getBoundingClientRect().top - top };
}

export function returnTo(pane, { id, offset }) {
  const line = document.getElementById(id);
  if (line) {
    pane.scrollTop += line.getBoundingClientRect().top - pane.getBoundingClientRect().top - offset;
  }
  return pane.scrollTop;
}

// The trail has, by path, the address at which the reader left each page above this one. It goes
// on to the next page through the tab's storage, and comes back with the browser's history.

const CRUMBS = "[aria-label='Where this is'] a[href]";
const TRAIL = "toedac.trail";

function storedTrail() {
  try {
    return JSON.parse(sessionStorage.getItem(TRAIL));
  } catch {
    return null; // The browser allows no storage.
  }
}

function placeOf(url) {
  url.searchParams.delete("answered");
  return url.pathname + url.search;
}

const above = [...document.querySelectorAll(CRUMBS)].map((crumb) => crumb.pathname);
// A new tab knows only the page that opened it.
const opener = document.referrer.startsWith(`${location.origin}/`) && new URL(document.referrer);
const opened = opener ? { [opener.pathname]: placeOf(opener) } : {};
const known = Object.entries(history.state?.trail ?? storedTrail() ?? opened);
const trail = Object.fromEntries(known.filter(([path]) => above.includes(path)));

export function noteAddress() {
  if (location.pathname === "/login") return; // It leads back to the page before it.
  trail[location.pathname] = placeOf(new URL(location.href));
  history.replaceState({ trail }, "");
  try {
    sessionStorage.setItem(TRAIL, JSON.stringify(trail));
  } catch {
    // Breadcrumbs then lead to the plain pages.
  }
}

// Only when a breadcrumb is about to be used, since a live update draws it anew.
for (const type of ["pointerdown", "click"]) {
  document.addEventListener(type, ({ target }) => {
    const crumb = target.closest?.(CRUMBS);
    if (crumb && trail[crumb.pathname]) crumb.href = trail[crumb.pathname];
  });
}
window.addEventListener("pageshow", ({ persisted }) => persisted && noteAddress());
