/** @import { Context, Report, Trace } from "../types.js" */
import { to } from "../address.js";
import { get, tool } from "../api.js";
import { h } from "../dom.js";
import { attachRules, grow } from "../flow/nodes.js";
import { CHECKS, stepsPanel } from "../flow/panel.js";
import { GAP } from "../flow/wording.js";
import { icon } from "../icons.js";
import { entryName, freshness, notes } from "../parts.js";
import { CHECKED, CLAIM_KINDS, claimList, footnotes, warnings } from "../report.js";
import { usesInWords } from "../uses.js";
import { EFFECTS, count, titleParts } from "../words.js";

const DEPTH = 100;
/** With more tables and effects than this, the rest are behind a button. */
const FIRST_CHIPS = 10;

/** @param {Context} context */
export async function flowView(context) {
  const target = context.params.get("target") ?? "";
  const isUpward = context.params.get("direction") === "up";
  /** @type {[Trace, {analysis: Report | null}]} */
  const [trace, { analysis }] = await Promise.all([
    tool(context, "trace_call_tree", { target, depth: DEPTH, direction: isUpward ? "up" : "down" }),
    isUpward ? { analysis: null } : get(context, "analysis", { target }),
  ]);
  const roots = grow(trace.steps, isUpward);
  attachRules(roots, analysis);
  const panel = stepsPanel(roots, trace.target, isUpward);
  if (isUpward) {
    const explanation = h("p", { class: "muted" }, "Under each function stand those that call it.");
    return [h("div", {}, h("h1", {}, `What leads to ${trace.target}`), explanation), notes(trace.notes), panel.element];
  }

  const { handler } = titleParts(trace.target);
  const analyse = (/** @type {string} */ text) =>
    context.project.can_write && h("a", { href: to("jobs", { target }) }, text);
  const redo = analyse("Have a model redo the rules");
  return [
    h(
      "div",
      { class: "row" },
      h("h1", {}, entryName(trace.target)),
      handler && h("span", { class: "muted" }, `handled by ${handler}`),
      !analysis && h("span", { class: "muted end" }, "No rules are recorded yet. ", analyse("Have a model find them")),
    ),
    overview(trace, panel.find),
    notes(trace.notes),
    h("div", { class: "flow" }, panel.element, analysis && rulesPanel(analysis, redo)),
  ];
}

/**
 * What the whole flow does. Each chip finds its steps.
 * @param {Trace} trace
 * @param {(words: string) => void} find
 */
function overview({ steps, data, effects, gaps }, find) {
  /** @type {(kind: "guard" | "data" | "effect" | "gap", words: string, name: string, rest?: string) => HTMLElement} */
  const chip = (kind, words, name, rest) =>
    h("button", { class: `chip ${kind}`, click: () => find(words) }, icon(kind), h("strong", {}, name), " ", rest);
  const guards = steps.flatMap((step) => (step.step === "guard" && step.standing !== "alternative" ? [step] : []));
  const checks = new Set(guards.map(({ file, start_line, text }) => `${file}:${start_line} ${text}`)).size;
  const isRead = (/** @type {Trace["data"][number]} */ use) => Number(use.ops.every((op) => op === "read"));
  const outcomes = [
    ...[...Map.groupBy(effects, (effect) => effect.kind)].map(([kind, all]) => {
      const label = EFFECTS[kind] ?? kind;
      return chip("effect", label, label, all.every((effect) => effect.possible) ? "possibly" : "");
    }),
    ...data.toSorted((a, b) => isRead(a) - isRead(b)).map((use) => {
      const name = use.table ?? use.entity;
      return chip("data", `records ${name}`, name, usesInWords(use));
    }),
  ];
  const rest = outcomes.splice(FIRST_CHIPS);
  const showRest = () => {
    more.replaceWith(...rest);
    rest[0]?.focus();
  };
  const more = h("button", { class: "chip", click: showRest }, `and ${rest.length} more`);
  return h(
    "div",
    { class: "row chips", role: "group", "aria-label": "What it may do" },
    checks > 0 && chip("guard", CHECKS, count(checks, "check")),
    gaps > 0 && chip("gap", GAP, count(gaps, "unclear call"), "may do more than is shown"),
    outcomes,
    rest.length > 0 && more,
    outcomes.length === 0 && h("span", { class: "muted" }, "No tables or other effects were found."),
  );
}

/**
 * @param {Report} report
 * @param {HTMLElement | false} redo
 */
function rulesPanel(report, redo) {
  const groups = [...Map.groupBy(report.claims, (claim) => claim.kind)];
  const section = (/** @type {(typeof groups)[number]} */ [kind, claims]) =>
    h("section", {}, h("h3", {}, CLAIM_KINDS[kind] ?? kind), claimList(claims));
  return h(
    "section",
    { class: "card flush panel rules", "aria-label": "Rules" },
    h("div", { class: "panel-head" }, h("h2", {}, "What it means"), freshness(report.state)),
    h(
      "div",
      { class: "stack scrolling" },
      warnings(report),
      report.state === "stale" && redo,
      h("p", { class: "lead" }, report.purpose),
      h("p", { class: "muted small" }, CHECKED),
      groups.map(section),
      footnotes(report),
    ),
  );
}
