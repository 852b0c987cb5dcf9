import {fill, h, hint, percent, searchBox, section} from "./dom.js";
import {countOf, formatBytes, positionAndFunction} from "./format.js";
import {placeLabel} from "./history.js";

const rowHeight = 24;

/**
 * @typedef {object} Branch
 * @property {number} place -1 for the root.
 * @property {number} bytes
 * @property {number} blocks
 * @property {Branch | null} parent
 * @property {Map<number, Branch>} children
 */

/**
 * @param {number} place
 * @param {Branch | null} parent
 * @returns {Branch}
 */
function newBranch(place, parent) {
  return {place, parent, bytes: 0, blocks: 0, children: new Map()};
}

/** What is live at one instant by stack, callers above callees. */
export class FlameGraph {
  /** @param {ProcessHistory} history */
  constructor(history) {
    this.history = history;
    /** @type {Holding[]} */
    this.holdings = [];
    this.matches = history.places.map(() => false);
    this.query = "";
    /**
     * The places from the root to the branch that fills the width.
     * @type {number[]}
     */
    this.zoom = [];
    /**
     * In drawing order.
     * @type {Map<Branch, HTMLElement>}
     */
    this.boxes = new Map();
    this.libraries = h("input", {type: "checkbox", change: () => this.draw()});
    this.graph = h("div", {class: "flame", role: "tree", "aria-label": "Flame graph"});
    this.found = h("p", {class: "hint", role: "status"});
    this.detail = h("p", {class: "detail"});
    this.element = section("Live by stack", [
      h("label", {}, this.libraries, "Library frames"),
      searchBox("Search stacks", (query) => this.search(query)),
    ], this.found, this.graph, this.detail,
    hint("Choose a frame to widen it. Arrow keys move between frames."));
  }

  /** @param {Holding[]} holdings */
  show(holdings) {
    this.holdings = holdings;
    this.draw();
  }

  /** @param {string} query */
  search(query) {
    this.query = query;
    this.matches = this.history.places.map((place) => query !== "" &&
      [placeLabel(place), place.function, place.source].join("\n").toLowerCase().includes(query));
    this.zoom = [];
    this.draw();
  }

  /**
   * Outermost first. Unless all are wanted, a library's frame stays only if it matches the search,
   * or if the stack has none of the user's.
   * @param {number} node
   */
  pathTo(node) {
    const {nodes, places} = this.history;
    const path = [];
    for (let at = node; at !== 0; at = nodes[at][0]) path.push(nodes[at][1]);
    if (path.length === 0) return [0];
    path.reverse();
    if (this.libraries.checked || !path.some((place) => places[place].kind === "own")) return path;
    return path.filter((place) => places[place].kind !== "library" || this.matches[place]);
  }

  grow() {
    const root = newBranch(-1, null);
    for (const {node, bytes, blocks} of this.holdings) {
      const path = this.pathTo(node);
      if (this.query && !path.some((place) => this.matches[place])) continue;
      let branch = root;
      for (const place of [...path, null]) {
        branch.bytes += bytes;
        branch.blocks += blocks;
        if (place === null) break;
        const child = branch.children.get(place) ?? newBranch(place, branch);
        branch.children.set(place, child);
        branch = child;
      }
    }
    return root;
  }

  draw() {
    const root = this.grow();
    const total = this.holdings.reduce((sum, {bytes}) => sum + bytes, 0);
    this.found.textContent = this.query &&
      `${formatBytes(root.bytes)} of ${formatBytes(total)} match`;
    this.boxes.clear();
    let widest = root;
    let depth = 0;
    for (const place of this.zoom) {
      const child = widest.children.get(place);
      if (!child) break;
      this.addBox(widest, depth++, 0, 1).classList.add("above");
      widest = child;
    }
    const rows = this.addTree(widest, depth, 0, 1);
    fill(this.graph, [...this.boxes.values()]);
    this.graph.style.height = `${rows * rowHeight}px`;
    this.boxes.get(widest)?.setAttribute("tabindex", "0");
    this.describe(widest);
    return widest;
  }

  /**
   * @param {Branch} branch
   * @param {number} depth
   * @param {number} left
   * @param {number} width
   * @returns {number} How many rows it reaches down to.
   */
  addTree(branch, depth, left, width) {
    this.addBox(branch, depth, left, width);
    let rows = depth + 1;
    let reached = left;
    for (const child of [...branch.children.values()].sort((a, b) => b.bytes - a.bytes)) {
      const share = width * child.bytes / Math.max(1, branch.bytes);
      if (share < 0.002) break;
      rows = Math.max(rows, this.addTree(child, depth + 1, reached, share));
      reached += share;
    }
    return rows;
  }

  /** @param {Branch} branch */
  nameOf({place: index}) {
    if (index < 0) return this.query ? "all that match" : "all";
    const place = this.history.places[index];
    const isCode = place.kind === "own" || place.kind === "library";
    return isCode ? positionAndFunction(place) : placeLabel(place);
  }

  /**
   * @param {Branch} branch
   * @param {number} depth
   * @param {number} left
   * @param {number} width
   */
  addBox(branch, depth, left, width) {
    const kind = this.history.places[branch.place]?.kind ?? "library";
    let outer = branch.parent;
    while (outer && this.history.places[outer.place]?.kind !== "module") outer = outer.parent;
    // A module's path starts with that of the module around it.
    const prefix = outer ? `${this.nameOf(outer)}.` : "";
    const whole = this.nameOf(branch);
    const name = kind === "module" && whole.startsWith(prefix) ? whole.slice(prefix.length) : whole;
    const box = h("div", {
      class: this.matches[branch.place] ? "match" : kind,
      style: `top:${depth * rowHeight}px;left:${percent(left)};width:${percent(width)}`,
      role: "treeitem",
      "aria-level": depth + 1,
      "aria-label": `${whole} ${formatBytes(branch.bytes)}`,
      tabindex: -1,
      click: () => this.widen(branch),
      focus: () => this.describe(branch),
      pointerenter: () => this.describe(branch),
    }, h("p", {}, `${name} `, h("span", {}, formatBytes(branch.bytes))));
    box.addEventListener("keydown", (event) => {
      if (this.press(event.key, branch)) event.preventDefault();
    });
    this.boxes.set(branch, box);
    return box;
  }

  /** @param {Branch} branch */
  widen(branch) {
    this.zoom = [];
    for (let at = branch; at.parent; at = at.parent) this.zoom.unshift(at.place);
    const widest = this.draw();
    this.boxes.get(widest)?.focus();
  }

  /**
   * @param {string} key
   * @param {Branch} branch
   */
  press(key, branch) {
    const drawn = [...this.boxes.keys()];
    if (key === "Enter" || key === " " || key === "Escape") {
      this.widen(key === "Escape" ? drawn[0] : branch);
      return true;
    }
    const top = this.boxes.get(branch)?.style.top;
    const row = drawn.filter((each) => this.boxes.get(each)?.style.top === top);
    const moves = new Map([
      ["ArrowUp", branch.parent],
      ["ArrowDown", drawn.find(({parent}) => parent === branch)],
      ["ArrowLeft", row[row.indexOf(branch) - 1]],
      ["ArrowRight", row[row.indexOf(branch) + 1]],
    ]);
    this.boxes.get(moves.get(key) ?? branch)?.focus();
    return moves.has(key);
  }

  /** @param {Branch} branch */
  describe(branch) {
    const source = this.history.places[branch.place]?.source;
    fill(this.detail, h("b", {}, this.nameOf(branch)),
      `: ${formatBytes(branch.bytes)} in ${countOf(branch.blocks, "block")} `,
      source && h("code", {class: "hint"}, source));
  }
}
