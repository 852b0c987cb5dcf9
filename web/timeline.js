import {TimeChart, rowAt} from "./chart.js";
import {formatBytes, formatTime, poolLabel} from "./format.js";
import {markedInstant, stackedPlot} from "./history.js";

/** A pool's stacked bytes, with its steps and its peak. */
export class PoolChart extends TimeChart {
  /**
   * @param {import("./chart.js").TimeAxis} axis
   * @param {ProcessHistory} history
   * @param {PoolHistory} pool
   * @param {boolean} byRole
   * @param {number} height
   */
  constructor(axis, history, pool, byRole, height) {
    super(`Memory of ${poolLabel(pool)}`, axis, stackedPlot(history, pool, byRole), height);
    this.history = history;
    this.pool = pool;
    this.overlay = () => this.landmarks();
  }

  /** @returns {Child[]} */
  landmarks() {
    const {axis, area} = this;
    const shown = this.history.steps.filter(([, time]) => time >= axis.from && time <= axis.to);
    const isCrowded = shown.length > area.clientWidth / 20;
    let lastLabel = 0;
    const steps = shown.map(([step, time]) => {
      const x = axis.fraction(time) * area.clientWidth;
      const label = `step ${step}`;
      const fits = x > lastLabel + 7 * label.length + (isCrowded ? 60 : 10);
      if (fits) lastLabel = x;
      return (fits || !isCrowded) && this.rule(time, "step", fits ? label : "");
    });
    const marked = this.pool.instants.flatMap(({marks, time_ms: time, bytes}) => [
      marks.includes("peak") && this.rule(time, "peak", `peak ${formatBytes(bytes)}`),
      marks.includes("failure") && this.rule(time, "failure", "out of memory"),
    ]);
    return [...steps, ...marked];
  }
}

/** The same, with one instant chosen. It is a slider to the keyboard. */
export class Timeline extends PoolChart {
  /**
   * @param {import("./chart.js").TimeAxis} axis
   * @param {ProcessHistory} history
   * @param {PoolHistory} pool
   * @param {boolean} byRole
   * @param {(instant: number) => void} announce
   */
  constructor(axis, history, pool, byRole, announce) {
    super(axis, history, pool, byRole, 300);
    this.announce = announce;
    this.chosen = 0;
    this.element.setAttribute("role", "slider");
    this.element.setAttribute("aria-valuemin", "0");
    this.element.setAttribute("aria-valuemax", String(pool.instants.length - 1));
    this.overlay = () => [...this.landmarks(), this.rule(this.time(), "chosen")];
    this.pick = this.chooseNear;
  }

  time() {
    return this.pool.instants[this.chosen].time_ms;
  }

  /** @param {number} instant */
  choose(instant) {
    this.chosen = Math.min(Math.max(instant, 0), this.pool.instants.length - 1);
    const {bytes} = this.pool.instants[this.chosen];
    this.element.setAttribute("aria-valuenow", String(this.chosen));
    this.element.setAttribute("aria-valuetext",
      `${formatBytes(bytes)} at ${formatTime(this.time())}`);
    this.axis.reveal(this.time());
    this.drawMarks();
    this.announce(this.chosen);
  }

  /**
   * Many instants can share a pixel, and what the eye sees there is the highest.
   * @param {number} time
   * @param {number} reach
   */
  chooseNear(time, reach) {
    const {instants} = this.pool;
    const last = rowAt(this.plot.rows, time + reach);
    let best = rowAt(this.plot.rows, time - reach);
    for (let each = best; each <= last; ++each) {
      if (instants[each].bytes > instants[best].bytes) best = each;
    }
    this.choose(best);
  }

  /** @param {string} key */
  press(key) {
    const stride = Math.ceil(this.pool.instants.length / 20);
    const target = new Map([
      ["ArrowLeft", this.chosen - 1], ["ArrowRight", this.chosen + 1],
      ["PageDown", this.chosen - stride], ["PageUp", this.chosen + stride],
      ["Home", 0], ["End", Infinity], ["p", markedInstant(this.pool, "peak")],
    ]).get(key);
    if (target !== undefined) this.choose(target);
    else if (key === "+" || key === "=") this.axis.zoom(2, this.time());
    else return super.press(key);
    return true;
  }
}
