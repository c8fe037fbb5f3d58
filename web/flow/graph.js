// The steps of a flow as a diagram. A large one starts with its nearest boxes, and the reader opens the rest.

/** @import { Child } from "../dom.js" */
/** @import { Arrow, Box, Item } from "./boxes.js" */
/** @import { Node } from "./nodes.js" */
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { entryName, tag } from "../parts.js";
import { sourceLink } from "../source.js";
import { count, number } from "../words.js";
import { boxesOf, firstOpen, inSight } from "./boxes.js";
import { arrange } from "./layout.js";
import { isRepeat } from "./nodes.js";
import { Viewport } from "./viewport.js";
import { describe, sentence } from "./wording.js";

const FIRST_BOXES = 24;
const FIRST_ITEMS = 6;
/** Below this, the text cannot be read. */
const LEAST_FIRST_SCALE = 0.75;

/**
 * @param {Node[]} roots
 * @param {string} title
 */
export function graph(roots, title) {
  const start = boxesOf(roots);
  const total = inSight(start, () => true).length;
  const open = firstOpen(start, FIRST_BOXES);
  /** @type {Set<Box>} The boxes that list all their checks. */
  const whole = new Set();
  /** @type {Map<Box, HTMLElement>} */
  let elements = new Map();
  const drawing = h("div", { class: "drawing" });
  const viewport = new Viewport(drawing, "Diagram");
  const status = h("span", { class: "end", role: "status" });

  function draw() {
    const boxes = inSight(start, (box) => open.has(box));
    elements = new Map(boxes.map((box) => [box, boxElement(box)]));
    const elementOf = (/** @type {Box} */ box) => /** @type {HTMLElement} */ (elements.get(box));
    const link = (/** @type {Box} */ from, /** @type {Arrow} */ arrow) => {
      return { from: elementOf(from), to: elementOf(arrow.to), label: arrowLabel(arrow), isSure: arrow.isSure };
    };
    const links = boxes.filter((box) => open.has(box)).flatMap((box) => box.arrows.map((arrow) => link(box, arrow)));
    fill(drawing, [...elements.values()], links.map(({ label }) => label));
    arrange(drawing, [...elements.values()], links);
    status.textContent = boxes.length < total ? `${number(boxes.length)} of ${number(total)} boxes shown` : "";
  }

  /**
   * A button that adds its box to a set and draws anew, with that box where it was.
   * @param {Box} box
   * @param {Set<Box>} set
   * @param {string} text
   */
  function opener(box, set, text) {
    const click = () => {
      const before = elements.get(box)?.getBoundingClientRect();
      set.add(box);
      draw();
      const after = elements.get(box)?.getBoundingClientRect();
      if (before && after) viewport.pan(before.x - after.x, before.y - after.y);
      (elements.get(box)?.querySelector("a") ?? viewport.element).focus();
    };
    return h("button", { click }, text);
  }

  /** @param {Box} box */
  function boxElement(box) {
    const { node, items, arrows } = box;
    const shown = whole.has(box) || items.length <= FIRST_ITEMS + 1 ? items : items.slice(0, FIRST_ITEMS);
    const gaps = items.slice(shown.length).filter((item) => item.node.step.step === "gap").length;
    const more = `Show ${items.length - shown.length} more${gaps > 0 ? ` (${gaps} unclear)` : ""}`;
    return h(
      "div",
      { class: node ? "box" : "box start" },
      node ? boxTitle(node) : h("div", { class: "title" }, h("strong", {}, entryName(title))),
      shown.map(itemElement),
      shown.length < items.length && opener(box, whole, more),
      !open.has(box) && opener(box, open, `Show ${count(arrows.length, "call")}`),
    );
  }

  const firstSize = new ResizeObserver(() => {
    if (viewport.element.clientWidth === 0) return;
    firstSize.disconnect();
    draw();
    viewport.fit(LEAST_FIRST_SCALE);
    viewport.reveal(elements.get(start) ?? drawing);
  });
  firstSize.observe(viewport.element);
  const help = "Drag or use the arrow keys to move. Arrows are calls; dashed ones are only possible.";
  return [viewport.element, h("div", { class: "panel-foot" }, viewport.controls(), h("span", {}, help), status)];
}

/** @param {Node} node */
function boxTitle(node) {
  const { text, doubts } = describe(node.step);
  const dot = text.lastIndexOf(".") + 1;
  const owner = h("small", {}, text.slice(0, Math.max(0, dot - 1)));
  const title = linked(node, "title", owner, h("strong", {}, text.slice(dot)));
  title.title = sentence(node.step);
  return [title, ...doubts.map((doubt) => tag(doubt, "warn")), isRepeat(node.step) && tag("Goes on in another box")];
}

/** @param {Item} item */
function itemElement({ node, conditions }) {
  const { step, rules } = node;
  const { label, message, text, doubts } = describe(step);
  const words = h(
    "span",
    { class: "clamped" },
    doubts.map((doubt) => [tag(doubt, "warn"), " "]),
    conditions.length > 0 && h("span", { class: "muted" }, "Sometimes: "),
    h("span", { class: "label" }, step.step === "gap" ? "Unclear call" : label),
    " ",
    message ? `${message} ${text.split(" ")[0]}…` : h(step.step === "data" ? "strong" : "code", {}, text),
  );
  const element = linked(node, `item ${step.step}`, icon(step.step), words);
  element.title = [...conditions, sentence(step), ...rules.map((rule) => `Model’s reading: ${rule}`)].join("\n");
  return element;
}

/** @param {Arrow} arrow */
function arrowLabel({ conditions }) {
  const text = conditions.join(" · ");
  return text ? h("span", { class: "arrow-label clamped", title: text }, text) : null;
}

/**
 * @param {Node} node
 * @param {string} className
 * @param {Child[]} children
 */
function linked({ place }, className, ...children) {
  const element = place ? sourceLink(place, ...children) : h("div", {}, ...children);
  element.className = className;
  return element;
}
