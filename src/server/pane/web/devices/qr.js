// A QR code as a picture.

import { element } from "../dom.js";

/** The blank modules that a reader needs on each side. */
const MARGIN = 4;

/**
 * It is black on white in any theme, since not every camera reads a code that is inverted.
 * @param {string[]} rows with "#" for a dark module
 * @param {string} alt
 * @returns {HTMLImageElement}
 */
export function qrCode(rows, alt) {
  const side = rows.length + 2 * MARGIN;
  const squares = rows.flatMap((row, y) =>
    [...row].map((module, x) => (module === "#" ? `M${x + MARGIN} ${y + MARGIN}h1v1h-1z` : "")),
  );
  const shapes = `<path fill="#fff" d="M0 0h${side}v${side}H0z"/><path d="${squares.join("")}"/>`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${side} ${side}" shape-rendering="crispEdges">${shapes}</svg>`;
  return element("img", { className: "qr", alt, src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
}
