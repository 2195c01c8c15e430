// Makes a double click send a form once, and keeps Back and Reload from sending it again.

/** A page that is still here after this long was not replaced, so its forms may be sent again. */
const SENDING_MS = 5000;

let sentAt = -Infinity;

// The second click may land on the next page, where another button has taken the place of the first.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("form[method=post] button, button[formmethod=post]")) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement)) return;
  if ((event.submitter?.getAttribute("formmethod") ?? event.target.method) !== "post") return;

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

// A browser cannot go back to the answer to a form without sending the form again. The history gets the form's own page in its place.
const { address } = document.body.dataset;
if (address) history.replaceState(null, "", address);
