// A part of a page that waits for the service.
import { askForKey } from "./api.js";
import { el, fill, notice, quiet } from "./dom.js";

/** An element that fills itself from `load`, and says so if that fails. `reload` does it again. */
export function loaded(load) {
  const box = el("div.stack", {}, quiet("Loading…"));
  const withKey = el(
    "div",
    {},
    el("button", { onclick: () => askForKey().then(box.reload, () => {}) }, "Enter an admin key"),
  );
  box.reload = () =>
    load().then(
      (content) => fill(box, content),
      (error) =>
        fill(box, notice("error", error.message), [401, 403].includes(error.status) && withKey),
    );
  box.reload();
  return box;
}
