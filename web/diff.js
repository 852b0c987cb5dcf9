import {button, fill, h, hint, percent, picker, section, table} from "./dom.js";
import {countOf, formatBytes, formatCount, formatDuration, lineCell} from "./format.js";
import {numberColumn, poolLabel, processLabel, textColumn} from "./format.js";

/** @param {Pair} pair */
function rise({a, b}) {
  return b - a;
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => Pair} pairOf
 * @param {number} largest The change that fills the bar.
 * @returns {Column<Row>}
 */
function changeColumn(title, pairOf, largest) {
  return {title, number: (row) => rise(pairOf(row)), show(row) {
    const pair = pairOf(row);
    const size = Math.abs(rise(pair));
    if (size === 0) return h("span", {class: "hint"}, `${formatBytes(pair.b)} in both`);
    return h("div", {class: pair.b > pair.a ? "rose" : "fell"},
      h("b", {}, `${pair.b > pair.a ? "+" : "−"}${formatBytes(size)}`),
      h("span", {class: "meter"}, h("span", {style: `width:${percent(size / largest)}`})),
      h("div", {class: "hint"}, `${formatBytes(pair.a)} → ${formatBytes(pair.b)}`));
  }};
}

/**
 * @template {Changed} Row
 * @param {string} title
 * @param {Column<Row>[]} names
 * @param {Row[]} rows
 */
function changeSection(title, names, rows) {
  const largest = rows.reduce((most, row) =>
    Math.max(most, Math.abs(rise(row.peak_bytes)), Math.abs(rise(row.live_bytes))), 1);
  return rows.length > 0 && section(title, [], table(title, [
    ...names,
    changeColumn("Peak", (row) => row.peak_bytes, largest),
    changeColumn("Live at the end", (row) => row.live_bytes, largest),
  ], rows, 8));
}

/** @param {PoolChange["sequence"]} sequence */
function sequenceSection({a, b, matched, edits}) {
  /** @type {Column<Edit>[]} */
  const columns = [
    textColumn("Change", (edit) => edit.kind),
    textColumn("Operator", (edit) => edit.operator ?? ""),
    {title: "Line", show: (edit) => lineCell(edit.where)},
    textColumn("After", (edit) => edit.follows ?? ""),
    numberColumn("Times", (edit) => edit.count),
    numberColumn("In A", (edit) => edit.bytes.a, formatBytes),
    numberColumn("In B", (edit) => edit.bytes.b, formatBytes),
  ];
  return edits.length > 0 && section("Operators in order", [],
    hint(`${formatCount(matched)} allocations align, of ${formatCount(a)} in A and ` +
      `${formatCount(b)} in B.`), table("Operators in order", columns, edits, 8));
}

/** @param {StageChange[]} stages */
function stageChanges(stages) {
  /** @type {Record<string, string>} */
  const looks = {slower: "rose", faster: "fell"};
  return stages.length > 0 && section("Latencies and stages", [], table("Latencies and stages", [
    textColumn("Name", ({name, batch_type: type}) => (type ? `${name} (${type})` : name)),
    {title: "Verdict", text: ({verdict}) => verdict, show: ({verdict}) => (looks[verdict] ?
      h("span", {class: looks[verdict]}, h("b", {}, verdict)) : verdict.replace("-", " "))},
    numberColumn("Median in A", ({duration_ms: {a}}) => a && a.p50, formatDuration),
    numberColumn("Median in B", ({duration_ms: {b}}) => b && b.p50, formatDuration),
    numberColumn("B over A", ({duration_ms: {a, b}}) => (a?.p50 && b ? b.p50 / a.p50 : null),
      (ratio) => `${ratio.toFixed(2)}×`),
  ], stages, 8));
}

/** @param {PoolChange} pool */
function poolChanges(pool) {
  /** @type {Record<string, string>} */
  const kinds = {arenas: "Python's arenas", libraries: "Imports and libraries"};
  const sections = [
    changeSection("By line", [
      {title: "Line", show: ({kind, where}) => kinds[kind] ?? lineCell(where.b ?? where.a)},
      textColumn("Operator", (site) => site.operator ?? ""),
    ], pool.sites),
    changeSection("By role", [textColumn("Role", (role) => role.name ?? "")], pool.roles),
    changeSection("By operator", [textColumn("Operator", (row) => row.name ?? "(none)")],
      pool.operators),
    sequenceSection(pool.sequence),
  ];
  return sections.some(Boolean) ? sections : [hint("Nothing changed in this pool.")];
}

/**
 * @param {Page} page
 * @param {Diff} diff
 */
export function diffView(page, {pools, sites, stages}) {
  const {traces} = page.report;
  const body = h("div");
  const chooser = h("div", {class: "controls pickers"});
  const hasMany = new Set(pools.map(poolLabel)).size < pools.length;
  /** @param {PoolChange} pool */
  const nameOf = (pool) => poolLabel(pool) +
    (hasMany ? ` of ${processLabel(page, pool.process.b ?? pool.process.a ?? 0)}` : "");
  /** @param {number} index */
  const show = (index) => fill(body, poolChanges(pools[index]));
  /** @param {number} index */
  const choose = (index) => {
    fill(chooser, picker("Changes in", pools.map(nameOf), index, show));
    show(index);
  };
  if (pools.length > 0) choose(0);
  return h("div", {},
    h("p", {}, "From A, ", h("b", {}, traces[0].path), ", to B, ", h("b", {}, traces[1].path), ". ",
      `${countOf(sites.matched, "site")} matched, of ${formatCount(sites.a)} in A and `,
      `${formatCount(sites.b)} in B.`),
    stageChanges(stages),
    changeSection("Pools", [{title: "Pool", text: nameOf,
      show: (pool) => button(nameOf(pool), () => choose(pools.indexOf(pool)), "link")}], pools),
    chooser, body);
}
