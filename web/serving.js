import {TimeAxis, TimeChart} from "./chart.js";
import {palette} from "./colours.js";
import {button, fill, h, hint, percent, picker, searchBox, section, table, tiles} from "./dom.js";
import {countOf, formatCount, formatDuration, formatTime} from "./format.js";
import {numberColumn, textColumn} from "./format.js";
import {latencySection, phaseBar} from "./latency.js";
import {requestSection} from "./waterfall.js";

/** @param {number} share */
function formatShare(share) {
  return `${Number((100 * share).toFixed(1))}%`;
}

/** @param {Server} server */
function serverTiles(server) {
  const {requests_per_s: requests, output_tokens_per_s: tokens, cache_hit_rate: hits} = server;
  const unfinished = /** @type {const} */ (["aborted", "unfinished"])
    .filter((status) => server[status] > 0)
    .map((status) => `${formatCount(server[status])} ${status}`);
  return tiles([
    ["Requests", formatCount(server.requests), unfinished.join(", ") || "all finished"],
    requests !== null && ["Requests a second", requests.toFixed(2), "while any was in flight"],
    tokens !== null && ["Output tokens a second", tokens.toFixed(1), "while any was in flight"],
    hits !== null && ["Prefix cache hits", formatShare(hits), "of input tokens"],
  ]);
}

/**
 * @param {TimeAxis} axis
 * @param {Scheduler} scheduler
 * @param {Finding[]} findings
 */
function loadCharts(axis, {series}, findings) {
  /** @param {number} value */
  const whole = (value) => (Number.isInteger(value) ? formatCount(value) : "");
  const shades = () => findings.map(({kind, window: span}, index) => {
    const from = Math.max(0, axis.fraction(span?.begin_ms ?? 0));
    const to = Math.min(1, axis.fraction(span?.end_ms ?? 0));
    // The names of neighbours would run into each other on one line.
    const style = `left:${percent(from)};width:${percent(to - from)};padding-top:${index % 3}em`;
    return span && to >= from &&
      h("div", {class: from > 0.5 ? "span late" : "span", style}, h("p", {}, kind));
  });
  return /** @type {const} */ ([
    ["Queue", series.queue, whole],
    ["Batch size", series.batch_size, whole],
    ["KV cache in use", series.kv_use, formatShare],
  ]).flatMap(([name, values, format], index) => {
    if (values.every((value) => value === null)) return [];
    const rows = [...values, values[values.length - 1]]
      .map((value, step) => [series.begin_ms + step * series.step_ms, value]);
    const plot = {series: [{name, colour: palette[index]}], rows, format};
    const chart = new TimeChart(name, axis, plot, 130);
    chart.overlay = shades;
    return [h("h3", {}, name), chart.element];
  });
}

/** @param {Stage[]} stages */
function stageSection(stages) {
  const timed = stages.flatMap(({duration_ms: time, ...stage}) => (time ? [{...stage, time}] : []));
  timed.sort((a, b) => b.time.mean * b.time.count - a.time.mean * a.time.count);
  return timed.length > 0 && section("Stages", [], table("Stages", [
    textColumn("Stage", ({name, batch_type: type}) => (type ? `${name} (${type})` : name)),
    numberColumn("Times", (stage) => stage.count),
    numberColumn("In all", ({time}) => time.mean * time.count, formatDuration),
    numberColumn("Median", ({time}) => time.p50, formatDuration),
    numberColumn("p99", ({time}) => time.p99, formatDuration),
    numberColumn("Longest", ({time}) => time.max, formatDuration),
  ], timed, 8));
}

export class ServingView {
  /**
   * @param {Page} page
   * @param {Serving} serving
   */
  constructor(page, serving) {
    this.page = page;
    this.serving = serving;
    this.server = serving.servers[0];
    this.axis = new TimeAxis(0, 0);
    this.body = h("div");
    this.load = h("div", {tabindex: -1});
    this.chosen = h("div");
    const {traces} = page.report;
    this.picker = picker("Server", serving.servers.map(({trace}) => traces[trace].path), 0,
      (index) => this.show(serving.servers[index].trace));
    this.element = h("div", {},
      serving.servers.length > 1 && h("div", {class: "controls pickers"}, this.picker), this.body);
  }

  /** @param {number} trace */
  show(trace = this.server.trace) {
    const {page, serving: {servers}} = this;
    const server = this.server = servers.find((each) => each.trace === trace) ?? this.server;
    for (const select of this.picker.getElementsByTagName("select")) {
      select.selectedIndex = servers.indexOf(server);
    }
    const requests = this.serving.requests.filter((request) => request.trace === server.trace)
      .sort((a, b) => (b.e2e_ms ?? 0) - (a.e2e_ms ?? 0));
    this.axis = new TimeAxis(server.begin_ms ?? 0, server.end_ms ?? 0);
    fill(this.load, this.loadSection());
    fill(this.chosen, requests.length > 0 && requestSection(page, server, requests[0]));
    fill(this.body,
      server.requests > 0 && serverTiles(server),
      latencySection(server, page.extras.samples[servers.indexOf(server)]),
      this.load,
      requests.length > 0 && this.requestTable(requests),
      this.chosen,
      stageSection(server.stages));
  }

  /** @param {ServedRequest} request */
  showRequest(request) {
    if (request.trace !== this.server.trace) this.show(request.trace);
    const element = requestSection(this.page, this.server, request);
    fill(this.chosen, element);
    element.focus();
  }

  /**
   * @param {number} trace
   * @param {Span} span
   */
  showSpan(trace, {begin_ms: begin, end_ms: end}) {
    if (trace !== this.server.trace) this.show(trace);
    this.axis.show(begin - (end - begin) / 2, end + (end - begin) / 2);
    this.load.focus();
  }

  loadSection() {
    const {report, extras} = this.page;
    const {trace} = this.server;
    const findings = report.findings
      .filter((finding) => finding.window && extras.traces[finding.process] === trace)
      .sort((a, b) => (a.window?.begin_ms ?? 0) - (b.window?.begin_ms ?? 0));
    const schedulers = this.server.schedulers.filter(({series}) => series.batch_size.length > 0);
    if (schedulers.length === 0) return null;
    const charts = h("div");
    /** @param {number} index */
    const show = (index) => fill(charts, loadCharts(this.axis, schedulers[index], findings));
    show(0);
    const labels = schedulers.map(({pid}) => `pid ${pid}`);
    return section("Load",
      [labels.length > 1 && picker("Scheduler", labels, 0, show), this.axis.buttons()], charts);
  }

  /** @param {ServedRequest[]} requests */
  requestTable(requests) {
    /** @type {Column<ServedRequest>[]} */
    const columns = [
      {title: "Request", text: ({id}) => id,
        show: (request) => button(request.id, () => this.showRequest(request), "link id")},
      textColumn("Status", (request) => request.status),
      numberColumn("Arrived", (request) => request.begin_ms, formatTime),
      numberColumn("Input", (request) => request.input_tokens),
      numberColumn("Output", (request) => request.output_tokens),
      numberColumn("Queued", (request) => request.phases_ms.queue ?? null, formatDuration),
      numberColumn("First token", (request) => request.ttft_ms, formatDuration),
      numberColumn("Per token", (request) => request.tpot_ms, formatDuration),
      numberColumn("End to end", (request) => request.e2e_ms, formatDuration),
      {title: "Phases", show: (request) => phaseBar(request.phases_ms)},
    ];
    const body = h("div");
    /** @param {string} query */
    const show = (query) => fill(body,
      table("Requests", columns, requests.filter(({id}) => id.toLowerCase().includes(query)), 8));
    show("");
    return section("Requests", [searchBox("Search ids", show)], body,
      requests.length < this.server.requests && hint(
        `This page has ${formatCount(requests.length)} of `,
        `${countOf(this.server.requests, "request")}. --request ID makes one for any other.`));
  }
}
