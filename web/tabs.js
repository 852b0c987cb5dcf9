import {h} from "./dom.js";

/** Views of which one shows at a time. Each is made when it is first shown. */
export class Tabs {
  constructor() {
    this.list = h("div", {role: "tablist", "aria-label": "Views"});
    this.panels = h("main");
    /** @type {Map<string, {tab: HTMLElement, panel: HTMLElement, make: () => HTMLElement}>} */
    this.views = new Map();
    this.current = "";
    this.list.addEventListener("keydown", (event) => {
      const names = [...this.views.keys()];
      const at = names.indexOf(this.current);
      const next = new Map([
        ["ArrowLeft", at - 1], ["ArrowRight", at + 1], ["Home", 0], ["End", -1],
      ]).get(event.key);
      if (next === undefined || event.altKey) return;
      event.preventDefault();
      this.enter(names[(next + names.length) % names.length]);
    });
  }

  /**
   * @param {string} name
   * @param {() => HTMLElement} make
   * @param {number} count
   */
  add(name, make, count = 0) {
    const tab = h("button", {role: "tab", type: "button", click: () => this.show(name)},
      name, count > 0 && h("span", {class: "count"}, String(count)));
    const panel = h("div", {role: "tabpanel", "aria-label": name});
    this.views.set(name, {tab, panel, make});
    this.list.append(tab);
    this.panels.append(panel);
  }

  /** @param {string} name */
  show(name) {
    this.current = name;
    for (const [each, {tab, panel, make}] of this.views) {
      tab.setAttribute("aria-selected", String(each === name));
      tab.tabIndex = each === name ? 0 : -1;
      panel.hidden = each !== name;
      if (each === name && !panel.hasChildNodes()) panel.append(make());
    }
  }

  /**
   * Also takes the focus there, since what had it is now hidden.
   * @param {string} name
   */
  enter(name) {
    this.show(name);
    this.views.get(name)?.tab.focus();
  }
}
