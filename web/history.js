// Questions to a pool's history, which holds only how each instant differs from the one before.

import {grey, palette, roleColours, slack} from "./colours.js";
import {formatBytes, position} from "./format.js";

/** @param {Place} place */
export function placeLabel(place) {
  if (place.kind === "unknown") return "(no stack)";
  if (place.kind === "remainder") return "(smaller sites)";
  return place.kind === "own" || place.kind === "library" ? position(place) : place.function ?? "";
}

/**
 * @param {PoolHistory} pool
 * @param {"peak" | "end" | "failure"} mark
 * @returns {number} The last instant that has it, or -1.
 */
export function markedInstant(pool, mark) {
  return pool.instants.map(({marks}) => marks.includes(mark)).lastIndexOf(true);
}

/**
 * @param {PoolHistory} pool
 * @param {number} instant
 * @returns {Holding[]}
 */
export function holdingsAt(pool, instant) {
  const sites = pool.sites.map(([node, line, role]) => ({node, line, role, bytes: 0, blocks: 0}));
  for (const {changes} of pool.instants.slice(0, instant + 1)) {
    for (let at = 0; at < changes.length; at += 3) {
      sites[changes[at]].bytes += changes[at + 1];
      sites[changes[at]].blocks += changes[at + 2];
    }
  }
  return sites.filter(({blocks}) => blocks > 0);
}

/**
 * The lines that hold most at any instant each get a colour. Steady ones come first, to lie at the
 * bottom of a chart.
 * @param {PoolHistory} pool
 */
export function lineColours(pool) {
  /** @type {Map<number, {now: number, most: number, moved: number}>} */
  const lines = new Map(pool.sites.map(([, line]) => [line, {now: 0, most: 0, moved: 0}]));
  const ofSite = pool.sites.flatMap(([, line]) => lines.get(line) ?? []);
  for (const {changes} of pool.instants) {
    const changed = [];
    for (let at = 0; at < changes.length; at += 3) {
      const line = ofSite[changes[at]];
      line.now += changes[at + 1];
      line.moved += Math.abs(changes[at + 1]);
      changed.push(line);
    }
    for (const line of changed) line.most = Math.max(line.most, line.now);
  }
  const largest = [...lines].sort(([, a], [, b]) => b.most - a.most).slice(0, palette.length);
  return new Map(largest
    .map(([line, {moved, most}], rank) => ({line, rank, churn: moved / (most + 1)}))
    .sort((a, b) => a.churn - b.churn).map(({line, rank}) => [line, palette[rank]]));
}

/**
 * @param {ProcessHistory} history
 * @param {PoolHistory} pool
 * @param {boolean} byRole Or else by line.
 * @returns {import("./chart.js").Plot}
 */
export function stackedPlot(history, pool, byRole) {
  let series;
  let layers;
  if (byRole) {
    const roles = Object.keys(roleColours)
      .filter((role) => pool.sites.some((site) => site[2] === role));
    series = roles.map((name) => ({name, colour: roleColours[name]}));
    layers = pool.sites.map(([, , role]) => roles.indexOf(role));
  } else {
    const colours = lineColours(pool);
    const lines = [...colours.keys()];
    series = [...colours]
      .map(([line, colour]) => ({name: placeLabel(history.places[line]), colour}));
    layers = pool.sites.map(([, line]) => (colours.has(line) ? lines.indexOf(line) : lines.length));
    if (layers.includes(lines.length)) series.push({name: "other lines", colour: grey});
  }
  if (!byRole && series.length === 1 && pool.sites[0][1] === 0) series[0].name = "in use";
  const levels = series.map(() => 0);
  const reserves = pool.instants.some(({reserved, bytes}) => reserved > bytes);
  if (reserves) series.push({name: "reserved, not in use", colour: slack});
  const rows = [];
  for (const {time_ms: time, changes, reserved, bytes} of pool.instants) {
    for (let at = 0; at < changes.length; at += 3) levels[layers[changes[at]]] += changes[at + 1];
    rows.push([time, ...levels, ...(reserves ? [Math.max(0, reserved - bytes)] : [])]);
  }
  return {series, rows, format: formatBytes, stacked: true, binary: true};
}

/** @param {PoolHistory} pool */
export function hasRoles(pool) {
  return pool.sites.some(([, , role]) => role !== "other");
}
