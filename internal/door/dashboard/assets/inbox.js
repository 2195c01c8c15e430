// Works the inbox from the keyboard. A key acts on the item that has the focus, through the control that has it as data-key.

/** Where the last decision was made, so that the next page goes on from there. */
const PLACE = "inbox-place";

/** @type {HTMLElement[]} */
const items = [...document.querySelectorAll("article.item")].filter((item) => item instanceof HTMLElement);

/** @returns {number} */
function focusedPlace() {
  return items.findIndex((item) => item.contains(document.activeElement));
}

/**
 * @param {number} place
 * @returns {void}
 */
function focusAt(place) {
  items[Math.max(0, Math.min(place, items.length - 1))]?.focus();
}

/**
 * @param {KeyboardEvent} event
 * @returns {void}
 */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;

  const place = focusedPlace();
  if (event.target instanceof HTMLInputElement) {
    if (event.key === "Escape") focusAt(place);
    return;
  }

  if (event.key === "j" || event.key === "k") {
    focusAt(place + (event.key === "j" ? 1 : -1));
    return;
  }

  // A key that is held down must not decide on one item after another.
  const key = event.key === "Enter" && event.target === items[place] ? "o" : event.key;
  const control = items[place]?.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (event.repeat || !(control instanceof HTMLElement)) return;

  event.preventDefault();
  if (control instanceof HTMLInputElement) {
    control.focus();
  } else {
    sessionStorage.setItem(PLACE, String(place));
    control.click();
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("submit", () => {
  if (focusedPlace() >= 0) sessionStorage.setItem(PLACE, String(focusedPlace()));
});

const place = sessionStorage.getItem(PLACE);
sessionStorage.removeItem(PLACE);
if (place !== null && !location.hash) focusAt(Number(place));
