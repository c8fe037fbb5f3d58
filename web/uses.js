// What a flow does with a table.

/** @import { Operation, Uses } from "./types.js" */
import { h } from "./dom.js";
import { OPERATIONS } from "./words.js";

/**
 * `reads, possibly updates`
 * @param {Uses} uses
 */
export function usesInWords({ ops, possible_ops }) {
  return ops.map((op) => `${possible_ops.includes(op) ? "possibly " : ""}${OPERATIONS[op]}`).join(", ");
}

/**
 * @param {Operation} op
 * @param {boolean} isPossible
 */
export function letter(op, isPossible) {
  const text = op.charAt(0).toUpperCase() + (isPossible ? "?" : "");
  return h("span", { class: `op ${op}${isPossible ? " possible" : ""}`, "aria-hidden": "true" }, text);
}
