import {legend} from "./chart.js";
import {grey, roleColours} from "./colours.js";
import {button, factList, fill, h, hint, paged, searchBox, section, table} from "./dom.js";
import {countOf, formatBytes, formatCount, formatDuration, formatTime} from "./format.js";
import {holderWords, lineCell, numberColumn, poolLabel, position} from "./format.js";
import {positionAndFunction, processLabel, rankSpans} from "./format.js";

/**
 * @param {string} label
 * @param {Line[]} lines
 */
export function lineTable(label, lines) {
  /** @type {Column<Line>[]} */
  const columns = [
    numberColumn("Live", (line) => line.bytes, formatBytes),
    numberColumn("Blocks", (line) => line.blocks),
    {title: "Line", show: (line) =>
      [...lineCell(line.where ?? line.library), h("div", {}, holderWords(line))]},
  ];
  if (lines.some((line) => line.pinned_bytes !== undefined)) {
    columns.unshift(numberColumn("Pinning", (line) => line.pinned_bytes ?? null, formatBytes));
  }
  return table(label, columns, lines, 5);
}

/**
 * Its frames are made only when it is opened.
 * @param {Frame[]} stack
 */
function stackDetails(stack) {
  const list = h("ol", {class: "stack"});
  const toggle = () => fill(list, stack.map((frame) => h("li", {},
    h("span", {title: frame.file ?? frame.module}, positionAndFunction(frame)),
    frame.source && h("code", {class: "hint"}, frame.source))));
  return h("details", {toggle},
    h("summary", {}, `Stack of ${countOf(stack.length, "frame")}`), list);
}

/**
 * @param {string} lead
 * @param {Frame} frame
 * @param {string} route
 */
function sourceLine(lead, frame, route = "") {
  return [
    h("p", {}, lead, h("b", {title: frame.file ?? frame.module}, positionAndFunction(frame)),
      h("span", {class: "hint"}, route)),
    frame.source && h("pre", {}, h("span", {class: "hint"}, `${frame.line}  `), frame.source),
  ];
}

/**
 * @param {string} lead
 * @param {Origin} origin
 */
function originBlock(lead, {where, library, operator, forward, stack}) {
  const frame = where ?? library;
  const route = [operator, where && library && `via ${positionAndFunction(library)}`]
    .filter(Boolean).join(" ");
  return frame && h("div", {class: "origin"},
    sourceLine(lead, frame, route && `, ${route}`),
    forward && sourceLine("In the backward pass of ", forward),
    stack.length > 0 && stackDetails(stack));
}

/** @param {Account} account */
function accountBlock({verdict, reason, make_up: {roles}, pins, sites}) {
  const lines = verdict === "fragmentation" && pins.length > 0 ? pins : sites;
  const parts = roles.map(({name, bytes}) =>
    ({bytes, name: `${name} ${formatBytes(bytes)}`, colour: roleColours[name] ?? grey}));
  return h("div", {class: "origin"},
    h("p", {}, h("b", {}, `Verdict: ${verdict}. `), reason),
    parts.length > 1 && [
      h("div", {class: "shares"},
        parts.map(({bytes, colour}) => h("span", {style: `flex:${bytes};background:${colour}`}))),
      legend(parts),
    ],
    lines.length > 0 && lineTable("Lines", lines));
}

/**
 * The end of a key is its unit.
 * @param {[string, number | string]} evidence
 * @returns {[string, string]}
 */
function evidenceWords([key, value]) {
  const [, name, unit] = /^(.*?)(?:_(ms|bytes))?$/s.exec(key) ?? [];
  const words = name.replaceAll("_", " ");
  if (typeof value !== "number") return [words, value];
  if (unit === "ms") return [words, formatDuration(value)];
  return [words, unit === "bytes" && value >= 0 ? formatBytes(value) : formatCount(value)];
}

/**
 * @param {Page} page
 * @param {Finding} finding
 */
function findingFacts(page, finding) {
  const {growth, ranks, process, window: span} = finding;
  return factList([
    finding.pool !== null && ["pool", poolLabel(finding)],
    finding.kernel !== null && ["kernel", finding.kernel],
    ranks.length > 1 && ["ranks", rankSpans(ranks)],
    page.report.processes.length > 1 &&
      [ranks.length > 1 ? "figures are of" : "process", processLabel(page, process)],
    growth ? ["in all", formatBytes(growth.total_bytes)] :
      finding.count > 1 && ["count", formatCount(finding.count)],
    growth && growth.steps_left !== null && ["memory runs out after",
      countOf(growth.steps_left, growth.judged_by === "steps" ? "more step" : "more time")],
    span && ["when", `${formatTime(span.begin_ms)} to ${formatTime(span.end_ms)}`],
    ...Object.entries(finding.evidence ?? {}).map(evidenceWords),
  ]);
}

/**
 * @param {Page} page
 * @param {Finding} finding
 */
function findingActions(page, finding) {
  const name = finding.account?.pool ?? finding.pool;
  const pool = page.report.pools.find((each) =>
    each.process === finding.process && each.pool === name && each.device === finding.device);
  const time = finding.account?.time_ms ?? finding.window?.begin_ms;
  const trace = page.extras.traces[finding.process];
  const {serving} = page.report;
  const span = serving?.servers.some((each) => each.trace === trace) && finding.window;
  const requests = finding.requests.map((id) => {
    const request = serving?.requests.find((each) => each.id === id && each.trace === trace);
    return request ? button(id, () => page.showRequest(request), "link") : h("span", {}, id);
  });
  return [
    requests.length > 0 &&
      h("div", {class: "controls"}, h("span", {class: "hint"}, "requests"), requests),
    h("div", {class: "controls"},
      pool && button("Show the memory", () => page.showPool(pool, time)),
      span && button("Show the load", () => page.showSpan(trace, span))),
  ];
}

/**
 * @param {Page} page
 * @param {Finding} finding
 */
function findingCard(page, finding) {
  const holder = holderWords(finding);
  const related = h("div");
  const more = paged(related, finding.related, 3, (other) => {
    const role = other.role.charAt(0).toUpperCase() + other.role.slice(1);
    return originBlock(`${role} at `, other) ?? hint(`${role} with no stack`);
  });
  return h("article", {class: `card finding ${finding.severity}`},
    h("p", {class: "kind"}, h("span", {class: "badge"}, finding.severity), finding.kind),
    h("h2", {}, finding.message),
    findingFacts(page, finding),
    finding.details.map((sentence) => h("p", {}, sentence)),
    originBlock("At ", finding),
    holder.length > 0 && h("p", {class: "holder"}, holder),
    related, more,
    finding.account && accountBlock(finding.account),
    finding.help && h("p", {class: "help"}, h("b", {}, "What to try: "), finding.help),
    findingActions(page, finding));
}

/**
 * @param {Page} page
 * @param {Child[]} overview What follows the findings.
 */
export function findingsView(page, overview) {
  const {findings, complete} = page.report;
  const list = h("div");
  const footer = h("div");
  const texts = findings.map(({severity, kind, message, kernel, holder, where}) =>
    [severity, kind, message, kernel, holder, where && position(where)].join("\n").toLowerCase());
  /** @param {string} query */
  const show = (query) => {
    const rows = findings.filter((_, index) => texts[index].includes(query));
    fill(footer, paged(list, rows, 20, (finding) => findingCard(page, finding)),
      query && rows.length === 0 && hint("No finding matches."));
  };
  show("");
  const notes = h("ul", {class: "notes"});
  const moreNotes = paged(notes, [...page.extras.omissions, ...page.report.notes], 10,
    (note) => h("li", {}, note));
  const remarks = notes.hasChildNodes() && section("Notes", [], notes, moreNotes);
  return h("div", {},
    !complete && remarks,
    findings.length > 5 &&
      h("div", {class: "controls pickers"}, searchBox("Search findings", show)),
    findings.length === 0 && h("div", {class: "card"},
      h("h2", {}, complete ? "No findings" : "No findings in what was recorded")),
    list, footer, overview, complete && remarks);
}
