// Keeps a page current without moving what a person is about to click.
//
// A part marked data-live is replaced when the server's version of it changes. Such a part holds no field.
// A part marked data-watch is never replaced: when its mark changes, a note offers to reload the page.

const EVERY_MS = 2500;
const PATIENCE_MS = 10_000;
/** A pointer that has not moved for this long is not about to click. */
const AIMING_MS = 4000;

let pointerMovedAt = -Infinity;
addEventListener("pointermove", () => {
  pointerMovedAt = performance.now();
});

/** The markup that the server last sent for each live part. @type {Map<string, string>} */
const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));

const timeFormat = new Intl.DateTimeFormat("en-GB", {
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});

/**
 * Rewrites times in the browser's zone.
 * @param {ParentNode} part
 * @returns {void}
 */
function localiseTimes(part) {
  for (const time of part.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    if (!Number.isNaN(date.getTime())) time.textContent = timeFormat.format(date);
  }
}

/**
 * Reports whether replacing a part would take away what a person is pointing at, or has selected.
 * @param {Element} part
 * @returns {boolean}
 */
function isInUse(part) {
  const selection = getSelection();
  const isSelected = selection !== null && !selection.isCollapsed && selection.containsNode(part, true);
  const isAimedAt = performance.now() - pointerMovedAt < AIMING_MS && part.querySelector("a:hover, button:hover, pre:hover") !== null;
  return isSelected || isAimedAt;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 * @returns {void}
 */
function replace(old, fresh) {
  if (shown.get(old.id) === fresh.outerHTML || isInUse(old)) return;
  shown.set(old.id, fresh.outerHTML);

  // What was unfolded stays so, and the focus passes to the same link or button.
  const folds = fresh.querySelectorAll("details");
  old.querySelectorAll("details").forEach((fold, place) => folds[place]?.toggleAttribute("open", fold.open));

  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  localiseTimes(fresh);
  old.replaceWith(fresh);

  const heir = [...fresh.querySelectorAll("a"), ...fresh.querySelectorAll("button")]
    .find((control) => control.id === focused?.id && control.getAttribute("href") === focused.getAttribute("href"));
  heir?.focus({ preventScroll: true });
}

/**
 * Offers to reload if a watched part has changed, and reports whether one has.
 * @param {Document} page
 * @returns {boolean}
 */
function noteChange(page) {
  const changed = [...page.querySelectorAll("[data-watch]")]
    .find((fresh) => document.getElementById(fresh.id)?.getAttribute("data-watch") !== fresh.getAttribute("data-watch"));
  if (changed) offerReload(changed.getAttribute("data-change") ?? "");
  return changed !== undefined;
}

/**
 * @param {string} why
 * @returns {void}
 */
function offerReload(why) {
  const note = document.getElementById("outdated");
  const text = note?.querySelector("span");
  if (!note || !text || text.textContent === why) return;

  text.textContent = why;
  note.hidden = false;
}

/** @returns {Promise<void>} */
async function refresh() {
  const reply = await fetch(location.href, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(PATIENCE_MS) });
  const isBack = document.querySelector("[data-outage]") !== null && reply.status !== 503;
  if (isBack || reply.status === 401 || reply.redirected) return location.reload();
  if (reply.status === 404) return offerReload("This has been deleted.");
  if (!reply.ok) throw new Error(reply.statusText);

  // The evidence of a lesson's new version must not appear under the words of its old one.
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (noteChange(page)) return;

  for (const old of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (fresh) replace(old, fresh);
  }
}

/** @returns {Promise<void>} */
async function keepCurrent() {
  while (document.querySelector("[data-repeatable] main :is([data-live], [data-watch], [data-outage])")) {
    await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
    if (document.hidden) continue;

    const isCurrent = await refresh().then(() => true, () => false);
    document.getElementById("stale")?.toggleAttribute("hidden", isCurrent || document.querySelector("[data-outage]") !== null);
  }
}

localiseTimes(document);
void keepCurrent();
