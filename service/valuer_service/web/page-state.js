// Keeps what a page holds in the browser's history, so that Back finds it as it was left.

if (performance.getEntriesByType("navigation")[0]?.type === "reload")
  history.replaceState(null, "");

let current = null;

/** Name the function that gives this page's state, or none. Returns the state that was left. */
export function keep(stateOf) {
  current = stateOf && { stateOf, hash: location.hash };
  return history.state?.page;
}

/** Store the state now. With a `hash`, the page's address changes too. */
export function save(hash = location.hash) {
  if (current?.hash !== location.hash) return;
  history.replaceState({ page: current.stateOf(), scroll: scrollY }, "", hash || undefined);
  current.hash = location.hash;
}

export const restoreScroll = () => scrollTo(0, history.state?.scroll ?? 0);

// No event comes just before the browser leaves a page, so each of these stores it.
for (const type of ["click", "change", "submit"]) addEventListener(type, () => save(), true);

/** Go to an address whose page starts from the state `page`. */
export function openWith(hash, page) {
  history.pushState({ page }, "", hash);
  dispatchEvent(new HashChangeEvent("hashchange"));
}
