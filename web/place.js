// Back returns to where the reader had scrolled. The browser cannot do that itself, since a page
// is still empty when it tries.

history.scrollRestoration = "manual";

/** Scrolls a page that has just opened, and notes its place from then on. @param {AbortSignal} signal */
export function returnToPlace(signal) {
  const top = history.state?.top ?? 0;
  const growth = new ResizeObserver(() => {
    if (document.documentElement.scrollHeight - innerHeight < top - 1) return;
    scrollTo(0, top);
    growth.disconnect();
  });
  const stop = () => growth.disconnect();
  scrollTo(0, 0);
  if (top > 0) growth.observe(document.body);
  signal.addEventListener("abort", stop);
  for (const move of ["wheel", "pointerdown", "keydown"]) addEventListener(move, stop, { signal });
  // Enter on a link is a click too.
  addEventListener("click", () => history.replaceState({ top: scrollY }, ""), { signal });
}
