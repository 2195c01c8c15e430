// Makes a double click send a form once.

/** A page that is still here after this long was not replaced, so its forms may be sent again. */
const SENDING_MS = 5000;

let sentAt = -Infinity;

// The second click may land on the next page, where another button has taken the place of the first.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("form[method=post] button")) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement) || event.target.method !== "post") return;

  if (performance.now() - sentAt < SENDING_MS) {
    event.preventDefault();
  } else {
    sentAt = performance.now();
  }
});

// The Back button may bring this page back as it was left.
addEventListener("pageshow", () => {
  sentAt = -Infinity;
});
