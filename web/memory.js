import {TimeAxis, legend, rowAt} from "./chart.js";
import {historyOf} from "./data.js";
import {button, fill, h, hint, percent, picker, section, table, tiles} from "./dom.js";
import {lineTable} from "./findings.js";
import {FlameGraph} from "./flame.js";
import {countOf, formatBytes, formatCount, formatTime, holderWords} from "./format.js";
import {lineCell, numberColumn, poolLabel, processLabel, textColumn} from "./format.js";
import {hasRoles, holdingsAt, markedInstant, placeLabel, stackedPlot} from "./history.js";
import {segmentSection} from "./segments.js";
import {Timeline} from "./timeline.js";

/**
 * Those that say most about the program first.
 * @param {Page} page
 */
export function poolsByWork({report, extras}) {
  return report.pools.map((pool, index) => ({pool, work: extras.work_bytes[index]}))
    .sort((a, b) => b.work - a.work || b.pool.peak_bytes - a.pool.peak_bytes).map(({pool}) => pool);
}

/**
 * @param {ProcessHistory | null} history
 * @param {Pool} pool
 */
export function findPoolHistory(history, pool) {
  return history?.pools.find((each) => each.pool === pool.pool && each.device === pool.device);
}

/**
 * @param {ProcessHistory} history
 * @param {Holding[]} holdings
 * @param {Line[]} held The lines whose holders are known at this instant.
 */
function holdingTable(history, holdings, held) {
  /** @type {Map<number, {place: Place, bytes: number, blocks: number, roles: Set<string>}>} */
  const lines = new Map();
  let total = 0;
  for (const {line, bytes, blocks, role} of [...holdings].sort((a, b) => b.bytes - a.bytes)) {
    const row = lines.get(line) ??
      {place: history.places[line], bytes: 0, blocks: 0, roles: new Set()};
    lines.set(line, row);
    row.bytes += bytes;
    row.blocks += blocks;
    total += bytes;
    if (role !== "other") row.roles.add(role);
  }
  const rows = [...lines.values()].sort((a, b) => b.bytes - a.bytes);
  /** @type {Column<typeof rows[0]>[]} */
  const columns = [
    numberColumn("Live", (row) => row.bytes, formatBytes),
    {title: "Share", show: ({bytes}) => h("span", {class: "meter", title: percent(bytes / total)},
      h("span", {style: `width:${percent(bytes / total)}`}))},
    numberColumn("Blocks", (row) => row.blocks),
    {title: "Line", text: ({place}) => placeLabel(place), show({place}) {
      const site = held.find(({where}) => where?.file === place.file && where.line === place.line);
      const isCode = place.kind === "own" || place.kind === "library";
      return [...(isCode ? lineCell(place) : [placeLabel(place)]),
        site && h("div", {}, holderWords(site))];
    }},
  ];
  if (rows.some(({roles}) => roles.size > 0)) {
    columns.push(textColumn("Roles", ({roles}) => [...roles].join(", ")));
  }
  return table("Lines", columns, rows, 8);
}

/**
 * @param {Pool} summary
 * @param {ProcessHistory} history
 * @param {PoolHistory} pool
 * @param {number | undefined} time
 */
function historySections(summary, history, pool, time) {
  const {instants} = pool;
  const axis = new TimeAxis(instants[0].time_ms, instants[instants.length - 1].time_ms);
  const flame = new FlameGraph(history);
  const lines = h("div");
  const status = h("p", {role: "status"});
  const timeline = new Timeline(axis, history, pool, hasRoles(pool), (index) => {
    const {time_ms: at, bytes, marks} = instants[index];
    const holdings = holdingsAt(pool, index);
    const names = {peak: "the peak", end: "the end", failure: "a failed allocation"};
    fill(status, `At ${[formatTime(at), ...marks.map((mark) => names[mark])].join(", ")}: `,
      h("b", {}, formatBytes(bytes)), ` (${countOf(bytes, "byte")})`);
    fill(lines, holdingTable(history, holdings, marks.includes("end") ? summary.live_sites : []));
    flame.show(holdings);
  });
  const key = h("div", {}, legend(timeline.plot.series));
  const stackBy = hasRoles(pool) && picker("Stack by", ["role", "line"], 0, (choice) => {
    timeline.replot(stackedPlot(history, pool, choice === 0));
    fill(key, legend(timeline.plot.series));
  });
  /**
   * @param {string} label
   * @param {"peak" | "end" | "failure"} mark
   */
  const jump = (label, mark) => markedInstant(pool, mark) >= 0 &&
    button(label, () => timeline.choose(markedInstant(pool, mark)));
  const jumps = h("span", {class: "group"},
    jump("Peak", "peak"), jump("Failure", "failure"), jump("End", "end"));
  // A trimmed trace may have had its peak before its first instant.
  const first = markedInstant(pool, markedInstant(pool, "peak") >= 0 ? "peak" : "end");
  timeline.choose(time === undefined ? first : rowAt(timeline.plot.rows, time));
  return [
    section("Timeline", [stackBy, axis.buttons(() => timeline.time())], timeline.element, key,
      h("div", {class: "controls instant"}, status, jumps),
      hint("Click or use the arrow keys to choose an instant. Drag, or press + and −, to zoom.")),
    flame.element,
    section("Live by line", [], lines),
    pool.maps.length > 0 && segmentSection(history, pool),
  ];
}

/**
 * @param {Pool} pool
 * @param {Process} process
 */
function poolTiles(pool, process) {
  const resident = process.resident_peak;
  return tiles([
    ["Peak", formatBytes(pool.peak_bytes),
      `${countOf(pool.peak_bytes, "byte")} at ${formatTime(pool.peak_time_ms)}`],
    ["Live at the end", formatBytes(pool.live_bytes), countOf(pool.live_blocks, "block")],
    pool.peak_reserved_bytes !== null && ["Most reserved", formatBytes(pool.peak_reserved_bytes),
      pool.parent ? `from ${pool.parent}` : ""],
    ["Allocations", formatCount(pool.allocations),
      process.steps > 0 ? `in ${countOf(process.steps, "step")}` : ""],
    resident && ["Process resident", formatBytes(resident.bytes),
      `${formatBytes(resident.unexplained_bytes)} unexplained`],
  ]);
}

export class MemoryView {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.pools = poolsByWork(page);
    this.pool = this.pools[0];
    this.processPicker = h("span");
    this.poolPicker = h("span");
    this.body = h("div");
    this.element = h("div", {},
      h("div", {class: "controls pickers"}, this.processPicker, this.poolPicker), this.body);
  }

  /**
   * @param {Pool} pool
   * @param {number} [time]
   */
  open(pool = this.pool, time) {
    const processes = [...new Set(this.page.report.pools.map(({process}) => process))];
    const labels = processes.map((process) => processLabel(this.page, process));
    fill(this.processPicker, picker("Process", labels, processes.indexOf(pool.process), (index) => {
      const own = this.pools.filter(({process}) => process === processes[index]);
      this.showProcess(own.find((each) => each.pool === this.pool.pool) ?? own[0]);
    }));
    this.showProcess(pool, time);
  }

  /**
   * @param {Pool} pool
   * @param {number} [time]
   */
  showProcess(pool, time) {
    const own = this.pools.filter(({process}) => process === pool.process);
    const labels = own.map((each) => `${poolLabel(each)} (${formatBytes(each.peak_bytes)})`);
    fill(this.poolPicker, picker("Pool", labels, own.indexOf(pool), (row) => this.show(own[row])));
    this.show(pool, time);
  }

  /**
   * @param {Pool} pool
   * @param {number} [time]
   */
  async show(pool, time) {
    this.pool = pool;
    const history = await historyOf(pool.process);
    if (this.pool !== pool) return;
    const found = findPoolHistory(history, pool);
    fill(this.body, poolTiles(pool, this.page.report.processes[pool.process]),
      history && found ? historySections(pool, history, found, time) : section(
        "Largest lines at the peak", [], lineTable("Lines", pool.peak_sites),
        hint("This page has no timeline of this pool.")));
  }
}
