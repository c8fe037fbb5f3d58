/** @import { Context, Entries, Place, Report } from "../types.js" */
import { to } from "../address.js";
import { get, tool } from "../api.js";
import { h } from "../dom.js";
import { empty, entryName, failure, field, heading, notes, paged, select, tag } from "../parts.js";
import { CHECKED } from "../report.js";
import { placeName, sourceLink } from "../source.js";
import { count, matches, number } from "../words.js";
import { reportCard } from "./rules.js";

/** @typedef {Place & {id: string | null, qualified_name: string | null, kind: string, snippet: string}} Hit */

const MODES = { "": "Best match", exact: "Exact text", regex: "Regular expression" };
const CALLABLE = ["function", "method", "constructor", "lambda"];
const MAX_HITS = 40;

/** @param {Context} context */
export async function searchView(context) {
  const query = context.params.get("q")?.trim() ?? "";
  const placeholder = "A few words, such as: late fee";
  const input = h("input", { type: "search", value: query, placeholder, "data-focus": true, required: true });
  const mode = select(MODES, context.params.get("mode"));
  /** @param {SubmitEvent} event */
  const submit = (event) => {
    event.preventDefault();
    location.hash = to("search", { q: input.value, mode: mode.value });
  };
  return [
    heading("Search", "Find entry points, rules and code."),
    h(
      "form",
      { class: "filters wide", role: "search", submit },
      field("Search for", input),
      field("Match", mode),
      h("button", { class: "primary" }, "Search"),
    ),
    query && (await results(context, query, mode.value).catch(failure)),
  ];
}

/**
 * @param {Context} context
 * @param {string} query
 * @param {string} mode
 */
async function results(context, query, mode) {
  const [named, code] = await Promise.all([mode ? [] : inWords(context, query), inCode(context, query, mode)]);
  return [...named, ...code];
}

/**
 * The entry points and the stored claims that hold every word.
 * @param {Context} context
 * @param {string} query
 */
async function inWords(context, query) {
  /** @type {[Entries, {analyses: Report[]}]} */
  const [{ entry_points }, { analyses }] = await Promise.all([
    tool(context, "detect_entry_points"),
    get(context, "analyses"),
  ]);
  const entries = entry_points.filter((entry) => matches(query, entry.title, entry.qualified_name));
  const reports = analyses
    .map((report) => ({ report, claims: report.claims.filter((claim) => matches(query, claim.statement)) }))
    .filter(({ claims }) => claims.length > 0);
  const [entryList, reportList] = [h("ul", { class: "card flush hits" }), h("div", { class: "stack" })];
  const moreEntries = paged(entryList, entries, 8, ({ target, title, qualified_name }) =>
    h("li", {}, h("a", { href: to("flow", { target }) }, entryName(title, qualified_name))),
  );
  const moreReports = paged(reportList, reports, 4, ({ report, claims }) => reportCard(report, claims));
  return [
    entries.length > 0 && group("Entry points", entryList, moreEntries),
    reports.length > 0 && group("Rules", h("p", { class: "muted" }, CHECKED), reportList, moreReports),
  ];
}

/**
 * @param {Context} context
 * @param {string} query
 * @param {string} mode
 */
async function inCode(context, query, mode) {
  /** @type {{hits: Hit[], matching_lines: number | null, notes: string[]}} */
  const reply = await tool(context, "search", { query, limit: MAX_HITS, retriever: mode || undefined });
  const { hits, matching_lines } = reply;
  if (hits.length === 0) return [group("Code", empty("Nothing outside tests matches."), notes(reply.notes))];
  const summary =
    matching_lines === null
      ? "The nearest matches, best first."
      : `${number(hits.length)} of ${count(matching_lines, "matching line")}.`;
  const list = h("ul", { class: "card flush hits" }, hits.map(hitItem));
  return [group("Code", h("p", { class: "muted" }, summary), notes(reply.notes), list)];
}

/**
 * @param {string} title
 * @param {import("../dom.js").Child[]} children
 */
function group(title, ...children) {
  return h("section", { class: "stack", "aria-label": title }, h("h2", {}, title), ...children);
}

/** @param {Hit} hit */
function hitItem(hit) {
  const { id: target, qualified_name, kind, snippet } = hit;
  const traces = target && CALLABLE.includes(kind) && [
    h("a", { href: to("flow", { target }) }, "What it does"),
    h("a", { href: to("flow", { target, direction: "up" }) }, "What leads here"),
  ];
  return h(
    "li",
    {},
    h(
      "div",
      { class: "row" },
      sourceLink(hit, h("strong", {}, qualified_name ?? hit.file)),
      tag(kind),
      h("span", { class: "place" }, placeName(hit)),
      h("span", { class: "row end small" }, traces),
    ),
    h("code", {}, snippet),
  );
}
