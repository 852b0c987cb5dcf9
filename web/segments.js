import {legend} from "./chart.js";
import {grey, slack} from "./colours.js";
import {fill, h, hint, paged, percent, picker, section} from "./dom.js";
import {countOf, formatBytes, formatTime} from "./format.js";
import {lineColours, placeLabel} from "./history.js";

const momentNames = {failure: "the failed allocation", peak: "the peak", end: "the end"};

/** @param {SegmentMap} map */
function segmentTotals(map) {
  const unknown = map.reserved - map.bytes;
  return [
    h("p", {}, h("b", {}, `${formatBytes(map.free_bytes)} free`),
      ` in ${countOf(map.count, "segment")} of ${formatBytes(map.bytes)} in all. `,
      `The largest gap is ${formatBytes(map.largest_gap)}.`),
    unknown > 0 &&
      hint(`${formatBytes(unknown)} more is reserved at addresses that are not known.`),
    map.segments.length < map.count &&
      hint(`The ${map.segments.length} segments with the most free bytes are drawn.`),
  ];
}

/**
 * Where the blocks of a pool lay in its segments, at each moment that has a map.
 * @param {ProcessHistory} history
 * @param {PoolHistory} pool
 */
export function segmentSection(history, pool) {
  const colours = lineColours(pool);
  const body = h("div");
  /** @param {number} line */
  const nameOf = (line) => placeLabel(history.places[line]);

  /**
   * @param {Segment} segment
   * @param {number} widest
   */
  function row(segment, widest) {
    const pieces = segment.pieces.map(([offset, extent, bytes, blocks, line]) => h("span", {
      style: `left:${percent(offset / segment.bytes)};width:${percent(extent / segment.bytes)};` +
        `background:${colours.get(line) ?? grey}`,
      title: `${formatBytes(bytes)} in ${countOf(blocks, "block")}, ${nameOf(line)}`,
    }));
    // By the root, so that a small segment can still be read beside one of gigabytes.
    const width = percent(Math.max(0.1, Math.sqrt(segment.bytes / widest)));
    return h("li", {},
      h("span", {title: segment.address}, formatBytes(segment.bytes)),
      h("div", {},
        h("div", {class: "segment", style: `width:${width};background:${slack}`}, pieces)),
      h("span", {class: "hint"}, `${formatBytes(segment.free_bytes)} free`));
  }

  /** @param {number} index */
  function show(index) {
    const map = pool.maps[index];
    const widest = Math.max(1, ...map.segments.map(({bytes}) => bytes));
    const lines = new Set(map.segments.flatMap(({pieces}) => pieces.map((piece) => piece[4])));
    const series = [...colours].filter(([line]) => lines.delete(line))
      .map(([line, colour]) => ({name: nameOf(line), colour}));
    if (lines.size > 0) series.push({name: "other lines", colour: grey});
    const list = h("ul", {class: "segments"});
    const more = paged(list, map.segments, 16, (segment) => row(segment, widest));
    fill(body, segmentTotals(map), list, legend([...series, {name: "free", colour: slack}]), more);
  }

  show(0);
  const moments = pool.maps.map((map) => `${momentNames[map.moment]}, ${formatTime(map.time_ms)}`);
  return section("Segments", [picker("At", moments, 0, show)], body);
}
