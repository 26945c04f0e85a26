// A part of a page that waits for the service.
import { el, fill, notice, quiet } from "./dom.js";

/** An element that fills itself from `load`, and says so if that fails. `reload` does it again. */
export function loaded(load) {
  const box = el("div.stack", {}, quiet("Loading…"));
  let turn = 0;
  box.reload = async () => {
    const own = ++turn;
    const content = await load().catch((error) => notice("error", error.message));
    if (own === turn) fill(box, content);
  };
  box.reload();
  return box;
}
