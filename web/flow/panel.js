// The panel that holds a flow's steps, with the choice of how to show them.

/** @import { Node } from "./nodes.js" */
import { current, remember } from "../address.js";
import { fill, h } from "../dom.js";
import { empty, filter } from "../parts.js";
import { matches, number } from "../words.js";
import { graph } from "./graph.js";
import { flatten, isKey, leadingTo } from "./nodes.js";
import { tree } from "./tree.js";
import { sentence } from "./wording.js";

/** Finds every check, however it is worded. */
export const CHECKS = "checks";
/** What is found is shown opened, unless it has more steps than this. */
const MAX_OPENED = 800;

/**
 * @param {Node[]} roots
 * @param {string} title
 * @param {boolean} isUpward Callers are shown only as a tree, and all of them.
 */
export function stepsPanel(roots, title, isUpward) {
  const total = flatten(roots).length;
  const body = h("div", { class: "panel-body" });
  const status = h("span", { class: "muted small end", role: "status" });
  const text = filter("find", show);
  text.setAttribute("placeholder", "Find a step");
  text.ariaLabel = "Find a step";

  function show() {
    const { params } = current();
    const wanted = text.value.trim();
    const isFound = (/** @type {Node} */ { step, rules }) =>
      wanted === CHECKS ? step.step === "guard" : matches(wanted, sentence(step), ...rules);
    const showsAll = isUpward || params.get("steps") === "all";
    const shown = wanted ? leadingTo(roots, isFound, true) : showsAll ? roots : leadingTo(roots, isKey, false);
    const steps = flatten(shown).length;
    status.textContent = `${number(steps)} of ${number(total)} steps`;
    if (shown.length === 0) fill(body, empty("No step holds these words."));
    else if (params.get("as") === "graph" && !isUpward) fill(body, graph(shown, title));
    else fill(body, tree(shown, wanted !== "" && steps <= MAX_OPENED));
  }

  /** @param {string} words */
  function find(words) {
    text.value = text.value === words ? "" : words;
    remember({ find: text.value });
    show();
  }

  const switches = !isUpward && [
    choice("as", "Show as", { "": "Steps", graph: "Diagram" }, show),
    choice("steps", "Detail", { "": "Key steps", all: "Every step" }, show),
  ];
  show();
  const head = h("div", { class: "panel-head" }, switches, text, status);
  return { element: h("section", { class: "card flush panel", "aria-label": "Flow" }, head, body), find };
}

/**
 * A row of buttons of which one is pressed. The choice is kept in the address.
 * @param {string} name
 * @param {string} label
 * @param {Record<string, string>} options
 * @param {() => void} onChange
 */
function choice(name, label, options, onChange) {
  const chosen = current().params.get(name) ?? "";
  const buttons = Object.entries(options).map(([value, text]) => {
    /** @param {MouseEvent} event */
    const click = (event) => {
      for (const button of buttons) button.ariaPressed = String(button === event.currentTarget);
      remember({ [name]: value });
      onChange();
    };
    return h("button", { "aria-pressed": String(value === chosen), click }, text);
  });
  return h("div", { class: "choice", role: "group", "aria-label": label }, buttons);
}
