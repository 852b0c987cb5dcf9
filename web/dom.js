// Elements are built here and nowhere else, from text nodes, so no name in a trace becomes markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | null | (() => void)>} attributes A function
 *     listens to the event that its key names.
 * @param {(Child | Child[])[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
}

/**
 * @param {string} label
 * @param {() => void} click
 * @param {string | null} look
 */
export function button(label, click, look = null) {
  return h("button", {type: "button", class: look, click}, label);
}

/** @param {(Child | Child[])[]} children */
export function hint(...children) {
  return h("p", {class: "hint"}, ...children);
}

/** @param {string} colour */
export function swatch(colour) {
  return h("span", {class: "swatch", style: `background:${colour}`});
}

/**
 * @param {string} title
 * @param {Child[]} controls
 * @param {(Child | Child[])[]} children
 */
export function section(title, controls, ...children) {
  const heading = h("header", {}, h("h2", {}, title), h("div", {class: "controls"}, controls));
  return h("section", {class: "card", "aria-label": title}, heading, ...children);
}

/**
 * @param {string} label
 * @param {string[]} choices
 * @param {number} chosen
 * @param {(index: number) => void} choose
 */
export function picker(label, choices, chosen, choose) {
  const select = h("select", {"aria-label": label}, choices.map((text) => h("option", {}, text)));
  select.selectedIndex = chosen;
  select.addEventListener("change", () => choose(select.selectedIndex));
  return h("label", {}, label, select);
}

/**
 * @param {string} label
 * @param {(text: string) => void} search Gets the text in lower case.
 */
export function searchBox(label, search) {
  const input = h("input", {type: "search", placeholder: label, "aria-label": label});
  input.addEventListener("input", () => search(input.value.trim().toLowerCase()));
  return input;
}

/** @param {([name: string, value: string, detail?: string] | null | false)[]} figures */
export function tiles(figures) {
  return h("dl", {class: "tiles"}, figures.map((figure) => figure && h("div", {},
    h("dt", {}, figure[0]), h("dd", {}, figure[1]), h("dd", {class: "hint"}, figure[2]))));
}

/** @param {([name: string, value: string] | null | false)[]} facts */
export function factList(facts) {
  return h("dl", {class: "facts"},
    facts.map((fact) => fact && h("div", {}, h("dt", {}, fact[0]), h("dd", {}, fact[1]))));
}

/**
 * Fills `container` with the first items, and returns a button that adds more.
 * @template Item
 * @param {HTMLElement} container
 * @param {Item[]} items
 * @param {number} first
 * @param {(item: Item) => HTMLElement} show
 */
export function paged(container, items, first, show) {
  const more = button("", () => extend(Math.max(50, container.childElementCount)), "more");
  /** @param {number} count */
  function extend(count) {
    const shown = container.childElementCount;
    container.append(...items.slice(shown, shown + count).map((item) => show(item)));
    const left = items.length - container.childElementCount;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    more.hidden = left === 0;
  }
  container.replaceChildren();
  extend(first);
  return more;
}

/**
 * A table that sorts by any column that has a `number` or a `text`.
 * @template Row
 * @param {string} label
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {number} first How many rows it starts with.
 */
export function table(label, columns, rows, first = 12) {
  const body = h("tbody");
  const footer = h("div");
  /** @param {Column<Row>} column */
  const look = (column) => (column.number ? "number" : null);
  /** @param {Row[]} ordered */
  const show = (ordered) => fill(footer, paged(body, ordered, first, (row) =>
    h("tr", {}, columns.map((column) => h("td", {class: look(column)}, column.show(row))))));
  const headings = columns.map((column) => {
    const {title, number, text} = column;
    const heading = h("th", {scope: "col", class: look(column)});
    const sort = () => {
      const before = heading.getAttribute("aria-sort");
      const rises = before ? before === "descending" : !number;
      for (const each of headings) each.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
      const sign = rises ? 1 : -1;
      show([...rows].sort((a, b) => {
        if (!number) return text ? sign * text(a).localeCompare(text(b), "en", {numeric: true}) : 0;
        const [left, right] = [number(a), number(b)];
        if (left === null || right === null) return Number(left === null) - Number(right === null);
        return sign * (left - right);
      }));
    };
    fill(heading, number || text ? button(title, sort, "plain") : title);
    return heading;
  });
  show(rows);
  const element = h("table", {"aria-label": label}, h("thead", {}, h("tr", {}, headings)), body);
  return h("div", {}, h("div", {class: "scrolls"}, element), footer);
}

/** @param {number} fraction */
export function percent(fraction) {
  return `${(100 * fraction).toFixed(3)}%`;
}
