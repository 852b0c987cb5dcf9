import {unpack} from "./data.js";
import {diffView} from "./diff.js";
import {h} from "./dom.js";
import {findingsView} from "./findings.js";
import {baseName, countOf} from "./format.js";
import {MemoryView} from "./memory.js";
import {checkSection, differenceSection, poolSection, processesView} from "./processes.js";
import {ServingView} from "./serving.js";
import {Tabs} from "./tabs.js";

/** @param {Report} report */
function subjectOf({traces, diff}) {
  const names = traces.map(({path}) => baseName(path.replace(/\/+$/, "")));
  if (diff) return names.join(" → ");
  if (traces.length > 1) return countOf(traces.length, "trace");
  const [{program}] = traces;
  return program ? `${names[0]} (${baseName(program)})` : names[0];
}

async function start() {
  const report = /** @type {Report} */ (await unpack("report"));
  const extras = /** @type {Extras} */ (await unpack("extras"));
  const tabs = new Tabs();
  /** @type {Page} */
  const page = {
    report,
    extras,
    showPool(pool, time) {
      tabs.enter("Memory");
      memory.open(pool, time);
    },
    showRequest(request) {
      tabs.enter("Serving");
      serving?.showRequest(request);
    },
    showSpan(trace, span) {
      tabs.enter("Serving");
      serving?.showSpan(trace, span);
    },
  };
  const memory = new MemoryView(page);
  const serves = report.serving?.servers.some(({requests, stages}) =>
    requests > 0 || stages.some((stage) => stage.duration_ms));
  const serving = report.serving && serves ? new ServingView(page, report.serving) : null;
  const {checks, diff, findings, pools, processes} = report;
  const overview = () => (diff ? [] :
    [differenceSection(page), checks && checkSection(checks), poolSection(page)]);
  tabs.add("Findings", () => findingsView(page, overview()), findings.length);
  if (diff) tabs.add("Comparison", () => diffView(page, diff));
  if (serving) {
    tabs.add("Serving", () => {
      serving.show();
      return serving.element;
    });
  }
  if (pools.length > 0) {
    tabs.add("Memory", () => {
      memory.open();
      return memory.element;
    });
  }
  if (processes.length > 0) tabs.add("Processes", () => processesView(page));
  tabs.show("Findings");

  document.title = `${subjectOf(report)} – accelscope`;
  document.body.append(
    h("header", {class: "top"},
      h("h1", {}, h("b", {title: `Version ${extras.version}`}, "accelscope "), subjectOf(report),
        !report.complete && h("span", {class: "badge warning"}, "incomplete")),
      tabs.list),
    tabs.panels);
}

start().catch((error) => {
  document.body.append(h("p", {role: "alert", class: "card"},
    `This report cannot be shown. The file may be cut short, or the browser too old. (${error})`));
});
