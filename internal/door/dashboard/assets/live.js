// @ts-check
// Keeps the parts of a page that are marked data-live current, without taking the focus or what was typed.
"use strict";

/** @type {number} */
const EVERY_MS = 2500;
/** @type {string} */
const FOCUSABLE = "a, button, input, [tabindex]";

/** The markup that the server last sent for each part. @type {Map<string, string>} */
const shown = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));

/**
 * @param {Element} old
 * @param {Element} fresh
 * @returns {void}
 */
function replace(old, fresh) {
  if (shown.get(old.id) === fresh.outerHTML) return;
  shown.set(old.id, fresh.outerHTML);
  const focused = document.activeElement;
  const kin = (/** @type {Element} */ part) =>
    [...part.querySelectorAll(FOCUSABLE)].filter((e) => e.tagName === focused?.tagName && e.id === focused.id && e.getAttribute("href") === focused.getAttribute("href"));
  const heir = focused && kin(fresh)[kin(old).indexOf(focused)];
  const typed = old.querySelector("input")?.value;
  const input = fresh.querySelector("input");
  if (input && typed) input.value = typed;
  old.replaceWith(fresh);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/** @returns {Promise<void>} */
async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(4 * EVERY_MS) });
  if (reply.status === 401 || reply.redirected) return location.reload();
  if (!reply.ok) throw new Error(reply.statusText);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(fresh.id);
    if (old) replace(old, fresh);
  }
}

/** @returns {Promise<void>} */
async function keepCurrent() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
    if (document.hidden) continue;
    const current = await refresh().then(() => true, () => false);
    document.getElementById("stale")?.toggleAttribute("hidden", current);
  }
}

keepCurrent();
