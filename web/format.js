// Numbers and places, worded as the text report words them.

import {h} from "./dom.js";

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function countOf(count, noun) {
  const plural = /(ss|ch)$/.test(noun) ? "es" : "s";
  return `${formatCount(count)} ${noun}${count === 1 ? "" : plural}`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  let value = bytes / 1024;
  let unit = 0;
  for (; value >= 1023.95; ++unit) value /= 1024;
  return `${value.toFixed(1)} ${"KMGTPE"[unit]}iB`;
}

/** @param {number} milliseconds */
export function formatDuration(milliseconds) {
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(2)} s`;
  return `${milliseconds.toFixed(milliseconds < 1 ? 2 : 1)} ms`;
}

/**
 * A time since the trace began.
 * @param {number} milliseconds
 * @param {number} precision In milliseconds.
 */
export function formatTime(milliseconds, precision = 1) {
  const digits = Math.ceil(3 - Math.log10(precision) - 1e-6);
  return `${(milliseconds / 1000).toFixed(Math.min(9, Math.max(0, digits)))} s`;
}

/** @param {{pool: string | null, device: number | null}} pool */
export function poolLabel({pool, device}) {
  return device ? `${pool}:${device}` : pool ?? "";
}

/**
 * @param {Page} page
 * @param {number} index
 */
export function processLabel({report, extras}, index) {
  const {rank, name, pid, host_name: host} = report.processes[index];
  const trace = extras.traces[index];
  const hasHosts = report.traces.some((each) => each.host_name !== report.traces[0].host_name);
  return [
    rank !== null && `rank ${rank},`,
    name,
    pid !== 0 && `(pid ${pid})`,
    hasHosts && host && `on ${host}`,
    report.diff && `in ${"AB"[trace]}`,
  ].filter(Boolean).join(" ");
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * A C++ function without its template arguments and parameters, which can run to pages.
 * @param {Frame} frame
 */
export function briefFunction(frame) {
  let name = frame.function ?? "";
  if (frame.language === "python" || name.includes("operator")) return name;
  name = name.replaceAll("(anonymous namespace)::", "");
  for (let before = ""; before !== name;) {
    before = name;
    name = name.replace(/<[^<>()]*>|\([^<>()]*\)/g, "");
  }
  return name.replace(/ (const|\[clone).*/, "").replace(/.* /, "");
}

/**
 * A library's file is named from its package on, and any other by its last part.
 * @param {Frame} frame
 */
export function position(frame) {
  const path = frame.file ?? "";
  const file = /.*(?:-packages|\/lib\/python3[^/]*)\/(.*)/.exec(path)?.[1] ?? baseName(path);
  if (frame.line) return `${file}:${frame.line}`;
  const holder = frame.language === "python" ? file : baseName(frame.module ?? "");
  if (!frame.function) return `${holder}+0x${(frame.offset ?? 0).toString(16)}`;
  return holder ? `${briefFunction(frame)} (${holder})` : frame.function;
}

/** @param {Frame} frame */
export function positionAndFunction(frame) {
  const within = frame.line && frame.function ? ` in ${briefFunction(frame)}` : "";
  return position(frame) + within;
}

/**
 * A line and its source, for a cell of a table.
 * @param {Frame | null} frame
 */
export function lineCell(frame) {
  if (!frame) return ["(no stack)"];
  return [
    h("span", {class: "place", title: frame.file ?? frame.module}, position(frame)),
    frame.source && h("code", {class: "hint"}, frame.source),
  ];
}

/** @param {Held} held */
export function holderWords({holder, holder_state: state}) {
  if (state === "unreferenced") return ["No Python path to it was found"];
  const garbage = state === "garbage" && ", which only the collector would free";
  return holder ? ["Held by ", h("code", {}, holder), garbage] : [];
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} number
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
export function numberColumn(title, number, format = formatCount) {
  return {title, number, show(row) {
    const value = number(row);
    return value === null ? "" : format(value);
  }};
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} text
 * @returns {Column<Row>}
 */
export function textColumn(title, text) {
  return {title, text, show: text};
}

/**
 * "0-3, 7".
 * @param {number[]} ranks
 */
export function rankSpans(ranks) {
  return ranks.map((rank, index) => {
    if (ranks[index - 1] !== rank - 1) return `${index ? ", " : ""}${rank}`;
    return ranks[index + 1] === rank + 1 ? "" : `–${rank}`;
  }).join("");
}
