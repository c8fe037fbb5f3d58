/** @import { Claim, Context, Entries, Report } from "../types.js" */
import { to } from "../address.js";
import { get, tool } from "../api.js";
import { fill, h } from "../dom.js";
import { downloadButton } from "../downloads.js";
import { empty, entryName, field, filter, freshness, heading, notes, paged } from "../parts.js";
import { CHECKED, CLAIM_KINDS, claimList, footnotes, warnings } from "../report.js";
import { count, matches, number, titleParts } from "../words.js";

/** @param {Context} context */
export async function rulesView(context) {
  /** @type {[{analyses: Report[], notes?: string[]}, Entries]} */
  const [{ analyses, notes: caveats }, { entry_points }] = await Promise.all([
    get(context, "analyses"),
    tool(context, "detect_entry_points"),
  ]);
  const { business_rules, ...otherKinds } = CLAIM_KINDS;
  const text = filter("q", show);
  const kind = filter("kind", show, { "": business_rules ?? "", ...otherKinds });
  const state = filter("state", show, { "": "Any", fresh: "Up to date", stale: "Out of date" });
  const total = h("p", { class: "muted end", role: "status" });
  const results = h("div");

  function show() {
    const wanted = kind.value || "business_rules";
    const found = analyses
      .filter((report) => ["", report.state].includes(state.value))
      .map((report) => {
        const claims = report.claims.filter((claim) => claim.kind === wanted);
        return { report, claims: claims.filter((claim) => matches(text.value, claim.statement, report.flow)) };
      })
      .filter(({ claims }) => claims.length > 0);
    const claims = found.reduce((sum, one) => sum + one.claims.length, 0);
    total.textContent = `${count(claims, kind.value ? "statement" : "rule")} in ${count(found.length, "flow")}`;
    const list = h("div", { class: "stack" });
    const more = paged(list, found, 40, ({ report, claims }) => reportCard(report, claims));
    fill(results, found.length > 0 ? [list, more] : empty("Nothing recorded passes these filters."));
  }

  const missing = entry_points.filter((entry) => entry.analysis === "none").length;
  const { project } = context;
  const filters = h("div", { class: "filters" }, field("Filter", text), field("Show", kind), field("State", state));
  filters.append(total);
  show();
  return [
    heading(
      "Business rules",
      CHECKED,
      downloadButton(project, "handbook"),
      downloadButton(project, "rules"),
      downloadButton(project, "understanding"),
    ),
    notes(caveats),
    missing > 0 &&
      h(
        "p",
        { class: "notice" },
        `Not analysed yet: ${number(missing)} of ${count(entry_points.length, "entry point")}. `,
        h("a", { href: to("entries", { rules: "none" }) }, "See which"),
        project.can_write && [", or ", h("a", { href: to("jobs") }, "have a model find their rules")],
        ".",
      ),
    analyses.length === 0
      ? empty("No rules have been recorded for this project yet.")
      : [filters, results],
  ];
}

/**
 * @param {Report} report
 * @param {Claim[]} claims
 */
export function reportCard(report, claims) {
  const name = entryName(report.flow);
  const handler = h("span", { class: "muted small" }, titleParts(report.flow).handler);
  return h(
    "article",
    { class: "card report" },
    h(
      "div",
      { class: "stack" },
      h("h2", {}, report.target ? h("a", { href: to("flow", { target: report.target }) }, name) : name),
      h("p", {}, report.purpose),
      h("div", { class: "row" }, freshness(report.state), handler),
      footnotes(report),
    ),
    h("div", { class: "stack" }, warnings(report), claimList(claims)),
  );
}
