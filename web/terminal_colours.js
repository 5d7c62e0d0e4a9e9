// A terminal's colours as CSS, changed where needed so that any pair can be read.

/** One of xterm's 256. @param {number} index */
export function paletteColour(index) {
  if (index < 16) return `var(--ansi-${index % 8})`;
  if (index >= 232) return `rgb(${Array(3).fill(8 + 10 * (index - 232))})`;
  const levels = [36, 6, 1].map((unit) => Math.floor((index - 16) / unit) % 6);
  return `rgb(${levels.map((level) => level && 55 + 40 * level)})`;
}

/** The theme's black is a grey, to show on the terminal. As a background it is truly black. */
const BLACK = paletteColour(0);

/** The theme's own colours are all light. @param {string} colour */
function isLight(colour) {
  if (!colour.startsWith("rgb")) return colour !== BLACK;
  const [red, green, blue] = colour.slice(4, -1).split(",").map((n) => (Number(n) / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.16;
}

/** Declarations that keep the text's hue, at a lightness far from the background's. */
export function legible(colour = "", background = "") {
  /** @param {string} lightness */
  const text = (lightness) => `color: oklch(from ${colour || "#fff"} ${lightness} c h)`;
  if (!background) {
    if (!colour) return [];
    return [colour.startsWith("rgb") ? text("max(l, 0.6)") : `color: ${colour}`];
  }
  return [
    text(isLight(background) ? "min(l, 0.2)" : "max(l, 0.92)"),
    `background: ${background === BLACK ? "#000" : background}`,
  ];
}
