// Charts over time. dygraphs draws the axes and the data; the pointer, the keys and every label are
// handled here, since its own legend takes markup.

import {button, fill, h, percent, swatch} from "./dom.js";
import {formatTime} from "./format.js";

/** The stretch of time that several charts show together. */
export class TimeAxis {
  /**
   * @param {number} first
   * @param {number} last
   */
  constructor(first, last) {
    const margin = Math.max((last - first) / 100, 0.001);
    this.first = Math.max(0, first - margin);
    this.last = last + margin;
    this.from = this.first;
    this.to = this.last;
    /** @type {Set<() => void>} */
    this.listeners = new Set();
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const width = Math.min(Math.max(to - from, 0.001), this.last - this.first);
    this.from = Math.min(Math.max(from, this.first), this.last - width);
    this.to = this.from + width;
    for (const listener of this.listeners) listener();
  }

  /**
   * @param {number} factor
   * @param {number} centre
   */
  zoom(factor, centre = (this.from + this.to) / 2) {
    const half = (this.to - this.from) / factor / 2;
    this.show(centre - half, centre + half);
  }

  reset() {
    this.show(this.first, this.last);
  }

  /** @param {number} time */
  reveal(time) {
    if (time < this.from || time > this.to) this.zoom(1, time);
  }

  /** @param {number} time */
  fraction(time) {
    return (time - this.from) / (this.to - this.from);
  }

  /** @param {() => number | undefined} centre */
  buttons(centre = () => undefined) {
    return h("span", {class: "group"},
      button("Zoom in", () => this.zoom(2, centre())),
      button("Zoom out", () => this.zoom(0.5)),
      button("Show all", () => this.reset()));
  }
}

/**
 * @typedef {{name: string, colour: string}} Series
 * @typedef {object} Plot
 * @property {Series[]} series If stacked, from the bottom up.
 * @property {(number | null)[][]} rows A time, then a value for each series, until the next row.
 * @property {(value: number) => string} format
 * @property {boolean} [stacked]
 * @property {boolean} [binary] Whether ticks fall on powers of two.
 */

/**
 * The last row at or before `time`, or else the first.
 * @param {(number | null)[][]} rows
 * @param {number} time
 */
export function rowAt(rows, time) {
  let [low, high] = [0, rows.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (Number(rows[middle][0]) <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** @param {Series[]} series */
export function legend(series) {
  return h("ul", {class: "legend"},
    series.map(({name, colour}) => h("li", {}, swatch(colour), name)));
}

/**
 * @param {Plot} plot
 * @param {TimeAxis} axis
 */
function dygraphOptions({series, stacked = false, binary = false, format}, axis) {
  const line = "#8884";
  const timeLabel = (/** @type {number} */ time) => formatTime(time, (axis.to - axis.from) / 10);
  return {
    labels: ["time", ...series.map((_, index) => `series ${index}`)],
    colors: series.map(({colour}) => colour).reverse(),
    stackedGraph: stacked,
    fillGraph: stacked,
    fillAlpha: 0.9,
    strokeWidth: stacked ? 0 : 1.5,
    stepPlot: true,
    includeZero: true,
    legend: "never",
    interactionModel: {},
    rightGap: 8,
    yRangePad: 0,
    gridLineColor: line,
    axisLineColor: line,
    axisLabelFontSize: 12,
    axes: {
      x: {drawGrid: false, pixelsPerLabel: 90, axisLabelWidth: 80, axisLabelFormatter: timeLabel},
      y: {axisLabelWidth: 66, pixelsPerLabel: 36, drawGrid: series.length > 0,
        labelsKMG2: binary, axisLabelFormatter: format},
    },
  };
}

export class TimeChart {
  /**
   * @param {string} label
   * @param {TimeAxis} axis
   * @param {Plot} plot
   * @param {number} height
   */
  constructor(label, axis, plot, height) {
    this.axis = axis;
    this.plot = plot;
    /**
     * What lies over the plot, placed by `axis.fraction`.
     * @type {() => Child[]}
     */
    this.overlay = () => [];
    /**
     * Hears of a click, and of how much time a pixel is.
     * @type {((time: number, reach: number) => void) | null}
     */
    this.pick = null;
    /** @type {Dygraph | null} */
    this.graph = null;
    this.canvas = h("div", {class: "canvas", "aria-hidden": true});
    this.marks = h("div", {class: "marks"});
    this.brush = h("div", {class: "brush", hidden: true});
    this.tip = h("div", {class: "tip", hidden: true});
    this.area = h("div", {class: "area"}, this.marks, this.brush, this.tip);
    this.element = h("div", {class: "chart", style: `height:${height}px`, tabindex: 0,
      role: "group", "aria-label": label}, this.canvas, this.area);
    this.followPointer();
    this.element.addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key)) {
        event.preventDefault();
      }
    });
    this.redraw = () => {
      this.graph?.updateOptions(this.ranges());
      this.drawMarks();
    };
    new ResizeObserver(() => this.fit()).observe(this.element);
  }

  /** dygraphs needs a size, so a graph exists only while its element is shown. */
  fit() {
    this.graph?.destroy();
    this.graph = null;
    this.axis.listeners.delete(this.redraw);
    if (this.element.clientWidth === 0) return;
    // It puts its first series on top.
    const rows = this.plot.rows.map(([time, ...values]) => [time, ...values.reverse()]);
    this.graph = new Dygraph(this.canvas, rows,
      {...dygraphOptions(this.plot, this.axis), ...this.ranges()});
    this.axis.listeners.add(this.redraw);
    this.drawMarks();
  }

  /** @param {Plot} plot */
  replot(plot) {
    this.plot = plot;
    this.fit();
  }

  ranges() {
    const {rows, stacked} = this.plot;
    const {from, to} = this.axis;
    let highest = 1;
    for (const [, ...values] of rows.slice(rowAt(rows, from), rowAt(rows, to) + 1)) {
      const numbers = values.map(Number);
      highest = Math.max(highest, ...(stacked ? [numbers.reduce((a, b) => a + b, 0)] : numbers));
    }
    return {dateWindow: [from, to], valueRange: [0, highest * 1.2]};
  }

  drawMarks() {
    fill(this.marks, this.overlay());
  }

  /**
   * A vertical line for the overlay.
   * @param {number} time
   * @param {string} look
   * @param {string} label
   */
  rule(time, look, label = "") {
    const at = this.axis.fraction(time);
    return at >= 0 && at <= 1 && h("div",
      {class: `rule ${look} ${at > 0.5 ? "late" : ""}`, style: `left:${percent(at)}`},
      label && h("span", {}, label));
  }

  /**
   * @param {string} key
   * @returns {boolean} Whether it means anything.
   */
  press(key) {
    const {axis} = this;
    const stride = (axis.to - axis.from) / 5;
    if (key === "+" || key === "=") axis.zoom(2);
    else if (key === "-") axis.zoom(0.5);
    else if (key === "0") axis.reset();
    else if (key === "ArrowLeft") axis.show(axis.from - stride, axis.to - stride);
    else if (key === "ArrowRight") axis.show(axis.from + stride, axis.to + stride);
    else return false;
    return true;
  }

  followPointer() {
    const {area, axis, brush, tip} = this;
    /** @type {number | null} */
    let start = null;
    /** @param {PointerEvent} event */
    const place = (event) => {
      const box = area.getBoundingClientRect();
      return Math.min(1, Math.max(0, (event.clientX - box.left) / box.width));
    };
    /** @param {number} fraction */
    const timeAt = (fraction) => axis.from + fraction * (axis.to - axis.from);
    const stop = () => {
      start = null;
      brush.hidden = tip.hidden = true;
    };
    area.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      start = place(event);
      area.setPointerCapture(event.pointerId);
    });
    area.addEventListener("pointermove", (event) => {
      const at = place(event);
      this.describe(at, timeAt(at));
      if (start === null) return;
      brush.hidden = false;
      brush.style.left = percent(Math.min(start, at));
      brush.style.width = percent(Math.abs(at - start));
    });
    area.addEventListener("pointerup", (event) => {
      if (start === null) return;
      const [from, to] = [start, place(event)].sort((a, b) => a - b);
      const pixel = 1 / area.clientWidth;
      if (to - from > 5 * pixel) axis.show(timeAt(from), timeAt(to));
      else this.pick?.(timeAt(from), pixel * (axis.to - axis.from));
      stop();
    });
    area.addEventListener("pointerleave", stop);
    area.addEventListener("pointercancel", stop);
    area.addEventListener("dblclick", () => axis.reset());
  }

  /**
   * @param {number} fraction
   * @param {number} time
   */
  describe(fraction, time) {
    const {rows, series, format, stacked} = this.plot;
    const [begin, ...values] = rows[rowAt(rows, time)];
    this.tip.hidden = series.length === 0 || Number(begin) > time;
    const words = values.map((value) => (value === null ? "not recorded" : format(value)));
    const lines = series.map(({name, colour}, index) => (values[index] !== 0 || !stacked) &&
      h("div", {}, swatch(colour), h("span", {}, name), h("b", {}, words[index])));
    fill(this.tip, formatTime(time, (this.axis.to - this.axis.from) / 1000),
      stacked ? lines.reverse() : lines);
    this.tip.style.inset = fraction > 0.5 ?
      `24px calc(${percent(1 - fraction)} + 12px) auto auto` :
      `24px auto auto calc(${percent(fraction)} + 12px)`;
  }
}
