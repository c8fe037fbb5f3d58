import { svg } from "./dom.js";

const PATHS = {
  run: "M2.5 8h10M9 4.5 12.5 8 9 11.5",
  guard: "M8 1.5 13.5 3.5v4c0 3.5-2.3 5.8-5.5 7-3.2-1.2-5.5-3.5-5.5-7v-4zM5.5 8l1.8 1.8L10.5 6",
  data: "M2.5 4c0-3 11-3 11 0s-11 3-11 0v8c0 3 11 3 11 0V4M2.5 8c0 3 11 3 11 0",
  effect: "M14 2 2 6.5l5 2.5 2.5 5zM7 9l7-7",
  gap: "M8 1.5a6.5 6.5 0 1 0 .01 0M6 6.3c0-2.4 4-2.4 4 0 0 1.4-2 1.4-2 2.9M8 11.5v.1",
  scope: "M8 2l6 6-6 6-6-6z",
  note: "M8 1.5a6.5 6.5 0 1 0 .01 0M8 7.5v4M8 4.8v.1",
  open: "M6 4l4 4-4 4",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
};

/** @param {keyof typeof PATHS} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
