import {button, h, section, table} from "./dom.js";
import {countOf, formatBytes, formatCount, lineCell, numberColumn, poolLabel} from "./format.js";
import {processLabel, rankSpans, textColumn} from "./format.js";
import {poolsByWork} from "./memory.js";

/** @param {Process} process */
function endingWords({ended, exit_status: status, signal, replaced_by_exec: replaced}) {
  if (replaced) return "exec";
  if (ended === "killed") return signal === null ? "killed" : `killed by signal ${signal}`;
  return status === null ? ended : `exit ${status}`;
}

/**
 * @template {{process: number}} Row
 * @param {Page} page
 * @returns {Column<Row>[]}
 */
function processColumns(page) {
  if (page.report.processes.length === 1) return [];
  return [textColumn("Process", ({process}) => processLabel(page, process))];
}

/** @param {Page} page */
export function poolSection(page) {
  /** @type {Column<Pool>[]} */
  const columns = [
    {title: "Pool", text: poolLabel, show: (pool) => [
      button(poolLabel(pool), () => page.showPool(pool), "link"),
      pool.parent && h("span", {class: "hint"}, ` inside ${pool.parent}`),
    ]},
    ...processColumns(page),
    numberColumn("Peak", (pool) => pool.peak_bytes, formatBytes),
    numberColumn("Live at the end", (pool) => pool.live_bytes, formatBytes),
    numberColumn("Allocations", (pool) => pool.allocations),
  ];
  const pools = poolsByWork(page);
  return pools.length > 0 && section("Pools", [], table("Pools", columns, pools, 6));
}

/** @param {Page} page */
export function differenceSection(page) {
  const {job} = page.report;
  const pools = poolsByWork(page);
  const rows = job?.differences.map(({ranks, rank, message, pool: name, where}) => {
    const process = job.ranks.find((each) => each.rank === rank)?.process;
    const pool = pools.find((each) => each.process === process && (!name || each.pool === name));
    const link = pool && button(`Show rank ${rank}`, () => page.showPool(pool), "link");
    const who = ranks.length > 1 ? `Ranks ${rankSpans(ranks)} (figures are of ${rank})` :
      `Rank ${rank}`;
    return h("li", {}, h("p", {}, h("b", {}, who), `: ${message} `, link),
      where && lineCell(where));
  }) ?? [];
  return rows.length > 0 && section("Ranks that differ", [], h("ul", {class: "notes"}, rows));
}

/** @param {Checks} checks */
export function checkSection(checks) {
  return section("What was checked", [],
    h("p", {}, `${formatCount(checks.launches_checked)} of `,
      `${countOf(checks.launches_seen, "launch")}, with ${checks.tools.join(", ")}.`,
      checks.suppressed > 0 && ` Suppressed: ${countOf(checks.suppressed, "fault")}.`),
    checks.coverage.length > 0 && table("Coverage", [
      numberColumn("Launches", (row) => row.launches),
      textColumn("Checked by", (row) => row.depth.join(", ") || "nothing"),
      textColumn("Why no more", (row) => row.reason ?? ""),
      textColumn("Kernels include", (row) => row.kernels.filter(Boolean).join(", ")),
    ], checks.coverage));
}

/** @param {Page} page */
function deviceSections(page) {
  const devices = page.report.processes.flatMap((each, process) =>
    each.devices.map((device) => ({...device, process})));
  const kernels = devices.flatMap((device) =>
    device.kernels.map((kernel) => ({...device, ...kernel})));
  return [
    devices.length > 0 && section("Devices", [], table("Devices", [
      textColumn("Device", poolLabel),
      ...processColumns(page),
      numberColumn("Launches", (device) => device.launches),
      numberColumn("Fullest", ({fullest}) => fullest?.used_bytes ?? null, formatBytes),
      numberColumn("Of", ({fullest}) => fullest?.total_bytes ?? null, formatBytes),
      numberColumn("Unexplained", ({fullest}) => fullest?.unexplained_bytes ?? null, formatBytes),
    ], devices)),
    kernels.length > 0 && section("Kernels", [], table("Kernels", [
      textColumn("Kernel", (kernel) => kernel.name ?? "(no name)"),
      textColumn("Device", poolLabel),
      ...processColumns(page),
      numberColumn("Launches", (kernel) => kernel.launches),
    ], kernels)),
  ];
}

/** @param {Page} page */
export function processesView(page) {
  const pools = poolsByWork(page).reverse();
  const largest = new Map(pools.map((pool) => [pool.process, pool]));
  const rows = page.report.processes.map((process, index) =>
    ({...process, label: processLabel(page, index), pool: largest.get(index)}));
  return h("div", {}, section("Processes", [], table("Processes", [
    {title: "Process", text: (row) => row.label, show: ({label, pool}) =>
      (pool ? button(label, () => page.showPool(pool), "link") : label)},
    textColumn("Ended", endingWords),
    textColumn("Main pool", ({pool}) => (pool ? poolLabel(pool) : "")),
    numberColumn("Its peak", ({pool}) => pool?.peak_bytes ?? null, formatBytes),
    numberColumn("Resident", (row) => row.resident_peak?.bytes ?? null, formatBytes),
    numberColumn("Steps", (row) => row.steps || null),
    numberColumn("Events", (row) => row.events),
  ], rows, 32)), deviceSections(page));
}
