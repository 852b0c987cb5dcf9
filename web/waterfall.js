import {TimeAxis, TimeChart, legend} from "./chart.js";
import {historyOf} from "./data.js";
import {button, factList, fill, h, hint, percent, picker, section} from "./dom.js";
import {formatCount, formatDuration, poolLabel, processLabel} from "./format.js";
import {hasRoles} from "./history.js";
import {phaseSeries} from "./latency.js";
import {findPoolHistory, poolsByWork} from "./memory.js";
import {PoolChart} from "./timeline.js";

const laneHeight = 34;

/**
 * A lane for each phase. It is a chart with no data, so that its axis is that of the one below.
 * @param {TimeAxis} axis
 * @param {ServedRequest} request
 */
function waterfall(axis, {timeline, phases_ms: totals, waits}) {
  const phases = [...new Set(timeline.map(({phase}) => phase))];
  const plot = {series: [], rows: [[axis.first], [axis.last]], format: () => ""};
  const chart = new TimeChart("Waterfall", axis, plot, phases.length * laneHeight + 22);
  chart.overlay = () => phases.map((phase) => {
    const {name, colour} = phaseSeries(phase);
    const reasons = new Set(waits.filter((wait) => wait.phase === phase).map(({reason}) => reason));
    reasons.delete("unknown");
    const bars = timeline.filter((each) => each.phase === phase).map((each) => {
      const from = Math.max(0, axis.fraction(each.begin_ms));
      const to = Math.min(1, axis.fraction(each.end_ms));
      return to >= from && h("i", {
        style: `left:${percent(from)};width:${percent(to - from)};background:${colour}`,
        title: `${name}: ${formatDuration(each.end_ms - each.begin_ms)}`,
      });
    });
    return h("div", {class: "lane", style: `height:${laneHeight}px`},
      `${name} `, h("b", {}, formatDuration(totals[phase] ?? 0)),
      reasons.size > 0 && h("span", {class: "hint"}, ` waiting for: ${[...reasons].join(", ")}`),
      bars);
  });
  const brief = Object.entries(totals).filter(([phase]) => !phases.includes(phase))
    .map(([phase, time]) => `${phaseSeries(phase).name} ${formatDuration(time)}`);
  return [chart.element, brief.length > 0 && hint(`Too brief to draw: ${brief.join(", ")}`)];
}

/**
 * @param {Page} page
 * @param {TimeAxis} axis
 * @param {ServedRequest} request
 */
function memoryBeside(page, axis, {trace, scheduler}) {
  const {processes} = page.report;
  /** @param {Pool} pool */
  const closeness = (pool) =>
    (processes[pool.process].pid === scheduler ? 2 : 0) + (pool.pool === "kv-cache" ? 1 : 0);
  const pools = poolsByWork(page).filter((pool) => page.extras.traces[pool.process] === trace)
    .sort((a, b) => closeness(b) - closeness(a));
  if (pools.length === 0) return [];
  const body = h("div");
  let chosen = 0;
  /** @param {number} index */
  async function show(index) {
    chosen = index;
    const history = await historyOf(pools[index].process);
    if (chosen !== index) return;
    const pool = findPoolHistory(history, pools[index]);
    const chart = history && pool && new PoolChart(axis, history, pool, hasRoles(pool), 170);
    fill(body, chart ? [chart.element, legend(chart.plot.series)] :
      hint("This page has no timeline of this pool."));
  }
  show(0);
  const labels = pools.map((pool) => `${poolLabel(pool)} of ${processLabel(page, pool.process)}`);
  return [h("div", {class: "controls beside"}, picker("Memory", labels, 0, show)), body];
}

/**
 * @param {Page} page
 * @param {Server} server
 * @param {ServedRequest} request
 */
export function requestSection(page, server, request) {
  const [begin, end] = [request.begin_ms ?? 0, request.end_ms ?? 0];
  const axis = new TimeAxis(server.begin_ms ?? begin, server.end_ms ?? end);
  const fit = () => axis.show(begin - (end - begin) / 50, end + (end - begin) / 50);
  fit();
  /**
   * @param {string} name
   * @param {number | null} value
   * @param {(value: number) => string} format
   * @returns {[string, string] | false}
   */
  const fact = (name, value, format = formatCount) => value !== null && [name, format(value)];
  const element = section("One request", [button("Fit request", fit), axis.buttons()],
    factList([
      ["id", request.id],
      ["status", request.status + (request.partial ? ", seen only in part" : "")],
      request.finish_reason !== null && ["reason", request.finish_reason],
      fact("first token", request.ttft_ms, formatDuration),
      fact("end to end", request.e2e_ms, formatDuration),
      fact("input tokens", request.input_tokens),
      fact("cached", request.cached_tokens),
      fact("output tokens", request.output_tokens),
      fact("retractions", request.retractions || null),
    ]),
    waterfall(axis, request), memoryBeside(page, axis, request));
  element.tabIndex = -1;
  return element;
}
