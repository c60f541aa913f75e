// Line icons on a grid of 20 by 20.

const PATHS = {
  back: "M12.5 4 6.5 10l6 6",
  chat: "M4.5 3.5h11a2 2 0 0 1 2 2v6.5a2 2 0 0 1-2 2H9l-4 3v-3h-.5a2 2 0 0 1-2-2V5.5a2 2 0 0 1 2-2z",
  check: "M4 10.5l4 4 8-9",
  close: "M5 5l10 10M15 5 5 15",
  copy: "M8.5 7.5h7a1 1 0 0 1 1 1v7a1 1 0 0 1-1 1h-7a1 1 0 0 1-1-1v-7a1 1 0 0 1 1-1zM4.5 12.5a1 1 0 0 1-1-1v-7a1 1 0 0 1 1-1h7a1 1 0 0 1 1 1",
  download: "M10 3v10M6 9.5l4 4 4-4M4 16.5h12",
  expand: "M3 7.5V3h4.5M12.5 3H17v4.5M17 12.5V17h-4.5M7.5 17H3v-4.5",
  fit: "M7.5 3h5a1 1 0 0 1 1 1v12a1 1 0 0 1-1 1h-5a1 1 0 0 1-1-1V4a1 1 0 0 1 1-1zM1.5 8l2 2-2 2M18.5 8l-2 2 2 2",
  folder: "M2.5 5.5A1.5 1.5 0 0 1 4 4h3.5l2 2H16a1.5 1.5 0 0 1 1.5 1.5v7A1.5 1.5 0 0 1 16 16H4a1.5 1.5 0 0 1-1.5-1.5z",
  forward: "M7.5 4l6 6-6 6",
  keyboard:
    "M3.5 5h13A1.5 1.5 0 0 1 18 6.5v7a1.5 1.5 0 0 1-1.5 1.5h-13A1.5 1.5 0 0 1 2 13.5v-7A1.5 1.5 0 0 1 3.5 5zM5.5 8.5h.1M8.5 8.5h.1M11.5 8.5h.1M14.5 8.5h.1M7 12h6",
  minus: "M4.5 10h11",
  note: "M3.5 16.5l1-4 9-9 3 3-9 9zM11.5 5.5l3 3",
  pause: "M7 4.5v11M13 4.5v11",
  phone:
    "M7 2.5h6A1.5 1.5 0 0 1 14.5 4v12a1.5 1.5 0 0 1-1.5 1.5H7A1.5 1.5 0 0 1 5.5 16V4A1.5 1.5 0 0 1 7 2.5zM9 14.5h2",
  play: "M6.5 4v12L16 10z",
  plus: "M4.5 10h11M10 4.5v11",
  power: "M10 2.5v7M6 5.2a6.3 6.3 0 1 0 8 0",
  repeat: "M16 10a6 6 0 1 1-2-4.5M14.5 2.5V6H11",
  screen:
    "M4 3.5h12A1.5 1.5 0 0 1 17.5 5v7.5A1.5 1.5 0 0 1 16 14H4a1.5 1.5 0 0 1-1.5-1.5V5A1.5 1.5 0 0 1 4 3.5zM7 17h6",
  send: "M10 16V4M5 9l5-5 5 5",
  settings:
    "M8.5 2.5h3l.5 2.2 1.6.9 2.2-.7 1.5 2.6-1.7 1.6v1.8l1.7 1.6-1.5 2.6-2.2-.7-1.6.9-.5 2.2h-3L8 15.3l-1.6-.9-2.2.7-1.5-2.6 1.7-1.6V9.1L2.7 7.5l1.5-2.6 2.2.7L8 4.7zM10 7.8a2.2 2.2 0 1 1 0 4.4 2.2 2.2 0 0 1 0-4.4",
  sliders: "M3 6h7M14 6h3M3 14h3M10 14h7M12 4a2 2 0 1 1 0 4 2 2 0 0 1 0-4M8 12a2 2 0 1 1 0 4 2 2 0 0 1 0-4",
  stop: "M6 6h8v8H6z",
  terminal: "M4 6l4 4-4 4M10.5 14.5H16",
  text: "M4.5 6V4h11v2M10 4v12M7.5 16h5",
  timeline: "M3.2 10a6.8 6.8 0 1 0 2-4.8L3 7.4M3 3.6v3.8h3.8M10 6.5V10l2.6 1.6",
  trash: "M4 6h12M8 6V3.5h4V6M5.5 6l.7 10.5h7.6L14.5 6",
};

/** @typedef {keyof PATHS} IconName */

const SVG = "http://www.w3.org/2000/svg";

/**
 * @param {IconName} name
 * @returns {SVGElement}
 */
export function icon(name) {
  const [svg, path] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.ariaHidden = "true";
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
