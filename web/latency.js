import {legend} from "./chart.js";
import {grey, phaseColours} from "./colours.js";
import {h, hint, percent, section} from "./dom.js";
import {countOf, formatCount, formatDuration} from "./format.js";

/**
 * @param {string} title
 * @param {Distribution} distribution Of all requests.
 * @param {number[]} sample An even one.
 */
function histogram(title, distribution, sample) {
  const {min, max} = distribution;
  const isLogarithmic = min > 0 && max > 20 * min;
  const scale = isLogarithmic ? Math.log : Number;
  const unscale = isLogarithmic ? Math.exp : Number;
  const span = scale(max) - scale(min);
  const counts = new Array(24).fill(0);
  for (const value of sample) {
    const bin = Math.floor(counts.length * (scale(value) - scale(min)) / span) || 0;
    ++counts[Math.max(0, Math.min(bin, counts.length - 1))];
  }
  /** @param {number} bin */
  const edge = (bin) => formatDuration(unscale(scale(min) + span * bin / counts.length));
  const highest = Math.max(1, ...counts);
  const bars = counts.map((count, bin) => h("span", {
    style: `height:${count ? `max(2px, ${percent(count / highest)})` : 0}`,
    title: `${edge(bin)} to ${edge(bin + 1)}: ${countOf(count, "request")}`,
  }));
  const figures = /** @type {const} */ (["p50", "p90", "p99", "max"]).map((name) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, formatDuration(distribution[name]))));
  return h("figure", {"aria-label": title},
    h("figcaption", {}, title, isLogarithmic && h("span", {class: "hint"}, " (log scale)")),
    h("div", {class: "bars"}, bars),
    h("div", {class: "edges hint"}, [0, 12, 24].map((bin) => h("span", {}, edge(bin)))),
    h("dl", {class: "figures"}, figures),
    sample.length < distribution.count && hint(`The bars are of ${formatCount(sample.length)} `,
      `of ${countOf(distribution.count, "request")}.`));
}

/** @param {string} phase */
export function phaseSeries(phase) {
  return {name: phase.replaceAll("_", " "), colour: phaseColours[phase] ?? grey};
}

/**
 * One bar, divided among the phases.
 * @param {Record<string, number>} phases
 */
export function phaseBar(phases) {
  const total = Object.values(phases).reduce((sum, time) => sum + time, 0);
  return h("div", {class: "shares"}, Object.entries(phases).map(([phase, time]) => {
    const {name, colour} = phaseSeries(phase);
    return h("span", {style: `width:${percent(time / total)};background:${colour}`,
      title: `${name}: ${formatDuration(time)}`});
  }));
}

/**
 * @param {Server} server
 * @param {Samples} samples
 */
export function latencySection(server, samples) {
  const figures = /** @type {const} */ ([
    ["Time to first token", "ttft_ms"], ["Time per output token", "tpot_ms"],
    ["End to end", "e2e_ms"],
  ]).map(([title, key]) => {
    const distribution = server[key];
    return distribution && histogram(title, distribution, samples[key]);
  });
  const phases = Object.entries(server.phases_ms);
  const total = phases.reduce((sum, [, time]) => sum + time, 0);
  const shares = phases.filter(([, time]) => time >= total / 200).map(([phase, time]) => {
    const {name, colour} = phaseSeries(phase);
    return {name: `${name} ${Math.round(100 * time / total)}%`, colour};
  });
  return figures.some(Boolean) && section("Latency", [], h("div", {class: "histograms"}, figures),
    total > 0 && [h("h3", {}, "Where the time went"), phaseBar(server.phases_ms), legend(shares)]);
}
