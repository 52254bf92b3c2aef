// Sortable tables. All rows are searched and sorted, but only the first are drawn.

const FIRST_ROWS = 12;
const MORE_ROWS = 200;
const BY_NAME = -1;

/**
 * The bar in a cell, if its unit has one.
 * @param {Unit} unit
 * @param {(number | null)[]} cells
 * @param {number} column
 * @param {number} largest in the column
 */
function bar(unit, cells, column, largest) {
  const at = (/** @type {number} */ index) => (cells[index] ?? 0) / (largest || 1);
  const value = at(column);
  if (unit === "share") return [placed(make("i"), 0, value)];
  if (unit === "change") return [placed(make("i", value > 0 ? "up" : "down"), 0.5 + Math.min(value, 0) / 2, Math.abs(value) / 2)];
  if (unit !== "spread") return null;
  return [placed(make("i"), at(column - 2), value - at(column - 2)), placed(make("i", "mark"), at(column - 1), 0)];
}

class TableView {
  /**
   * @param {Table} table
   * @param {Names} names
   */
  constructor(table, names) {
    this.table = table;
    this.names = names;
    this.rows = table.rows;
    this.column = table.sorted_by;
    this.descending = true;
    this.limit = FIRST_ROWS;
    this.largest = table.columns.map((_, column) =>
      table.rows.reduce((most, row) => Math.max(most, Math.abs(row[2][column] ?? 0)), 0),
    );
    this.headers = ["Name", ...table.columns.map(([title]) => title)].map((title, index) =>
      make("th", "", button("", title, () => this.sortBy(index - 1))),
    );
    this.body = make("tbody");
    this.status = make("span");
    this.more = button("link", "Show more", () => {
      this.limit += MORE_ROWS;
      this.draw();
    });
    const grid = make("table", "", make("thead", "", make("tr", "", ...this.headers)), this.body);
    const footer = make("div", "footer", make("span", "note", table.note), this.status, this.more);
    this.element = make("div", "", make("div", "scroll", grid), footer);
  }

  /** @param {number} column */
  sortBy(column) {
    this.descending = column === this.column ? !this.descending : column !== BY_NAME;
    this.column = column;
    const { compare } = new Intl.Collator("en", { numeric: true });
    /** @type {(a: Row, b: Row) => number} */
    const ascending =
      column === BY_NAME
        ? (a, b) => compare(this.names.whole(a[0]), this.names.whole(b[0]))
        : (a, b) => (a[2][column] ?? -Number.MAX_VALUE) - (b[2][column] ?? -Number.MAX_VALUE);
    this.rows = [...this.table.rows].sort(this.descending ? (a, b) => ascending(b, a) : ascending);
    this.draw();
  }

  found() {
    const { matches } = this.names;
    return matches ? this.rows.filter(([name, aside, , source]) => matches[name] || matches[aside] || matches[source]) : this.rows;
  }

  draw() {
    const found = this.found();
    const drawn = found.slice(0, this.limit);
    this.body.replaceChildren(...drawn.map((row) => this.line(row)));
    this.status.textContent = found.length ? `${count(drawn.length)} of ${count(found.length)}` : "No name matches";
    this.more.hidden = drawn.length === found.length;
    this.headers.forEach((header, index) => {
      const order = this.descending ? "descending" : "ascending";
      header.setAttribute("aria-sort", index - 1 === this.column ? order : "none");
    });
  }

  /** @param {Row} row */
  line([name, aside, cells, source]) {
    const [label, remark] = [make("span", "name"), make("span", "aside")];
    const first = make("td", "", make("div", "", label, remark));
    if (this.names.whole(source)) first.append(make("p", "source", this.names.whole(source)));
    const spell = (/** @type {boolean} */ inFull) => {
      [label.textContent, remark.textContent] = [name, aside].map(inFull ? this.names.whole : this.names.short);
    };
    spell(false);
    first.title = this.names.whole(name);
    first.addEventListener("click", () => {
      if (getSelection()?.isCollapsed) spell(first.classList.toggle("whole"));
    });
    const numbers = this.table.columns.map(([, unit], column) => {
      const value = cells[column];
      const text = value === null ? "–" : FORMATS[unit](value);
      const marks = bar(unit, cells, column, this.largest[column]);
      return make("td", unit, marks ? make("div", "barred", make("span", "bar", ...marks), make("span", "", text)) : text);
    });
    const line = make("tr", "", first, ...numbers);
    line.dataset.aside = this.names.whole(aside);
    return line;
  }
}

/**
 * @param {Page["cards"][number]} data
 * @param {Names} names
 * @returns {Part}
 */
function tableCard({ title, tables }, names) {
  const views = tables.map((table) => new TableView(table, names));
  const body = make("div");
  let shown = views[0];
  const draw = () => {
    shown.draw();
    if (body.firstChild !== shown.element) body.replaceChildren(shown.element);
    views.forEach((view, index) =>
      choice.buttons[index].replaceChildren(view.table.title, " ", make("small", "", count(view.found().length))),
    );
  };
  const choice = tabs(tables.map((table) => table.title), (index) => {
    shown = views[index];
    draw();
  });
  return { element: card(title, [choice.element], body), draw };
}
