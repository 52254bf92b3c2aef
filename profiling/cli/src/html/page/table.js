// A sortable table. All rows are searched and sorted, but only the first are drawn.

const FIRST_ROWS = 12;
const MORE_ROWS = 200;
/** From the roomiest. A table takes the first that fits, so that no name or figure is cut. */
const LAYOUTS = ["with-bars", "without-bars", "stacked"];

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
   * @param {string} card the id of its card, with which its keys in the address start
   * @param {Names} names
   * @param {Address} address
   */
  constructor(table, card, names, address) {
    this.table = table;
    this.card = card;
    this.names = names;
    this.address = address;
    this.match = matcher(table.rows, names, (row, isIn) => isIn[row[0]] || isIn[row[1]] || isIn[row[3][1]]);
    this.texts = table.aside ? ["Name", table.aside] : ["Name"];
    this.titles = [...this.texts, ...table.columns.map(([title]) => title)];
    /** @type {number[]} */
    this.order = [];
    this.needsSorting = changeDetector();
    this.needsDrawing = changeDetector();
    this.largest = table.columns.map((_, column) =>
      table.rows.reduce((most, row) => Math.max(most, Math.abs(row[2][column] ?? 0)), 0),
    );

    this.headers = this.titles.map((title, column) =>
      make("th", column < this.texts.length ? "text" : "", button("", title, () => this.sortBy(column))),
    );
    this.body = make("tbody");
    this.grid = make("table", "", make("thead", "", make("tr", "", ...this.headers)), this.body);
    this.status = make("span", "status");
    this.more = button("link", "Show more", () => this.showMore());
    const footer = make("div", "footer", make("span", "note", table.note), this.status, this.more);
    this.element = make("div", "", this.grid, footer);
  }

  sorting() {
    const chosen = this.titles.indexOf(this.address.get(`${this.card}.sort`));
    const usual = this.table.sorted_by === null ? -1 : this.texts.length + this.table.sorted_by;
    if (chosen < 0) return { column: usual, descending: true, isChosen: false };
    return { column: chosen, descending: this.address.get(`${this.card}.order`) !== "up", isChosen: true };
  }

  /** @param {number} column */
  sortBy(column) {
    const now = this.sorting();
    const descending = column === now.column ? !now.descending : column >= this.texts.length;
    this.address.go({ [`${this.card}.sort`]: this.titles[column], [`${this.card}.order`]: descending ? "" : "up", at: this.card });
  }

  sort() {
    const { column, descending, isChosen } = this.sorting();
    if (!this.needsSorting(column, descending, isChosen)) return;
    const { rows } = this.table;
    const { compare } = new Intl.Collator("en", { numeric: true });
    const text = (/** @type {number} */ row) => this.names.whole(rows[row][column === 0 ? 0 : 1]);
    const number = (/** @type {number} */ row) => rows[row][2][column - this.texts.length] ?? -Number.MAX_VALUE;
    /** @type {(a: number, b: number) => number} */
    const ascending = column < this.texts.length ? (a, b) => compare(text(a), text(b)) : (a, b) => number(a) - number(b);
    this.order = [...rows.keys()];
    if (isChosen) this.order.sort(descending ? (a, b) => ascending(b, a) : ascending);
    this.headers.forEach((header, index) =>
      header.setAttribute("aria-sort", index !== column ? "none" : descending ? "descending" : "ascending"),
    );
  }

  matchCount() {
    return this.match(this.address.get("search"))?.filter(Boolean).length ?? this.table.rows.length;
  }

  limit() {
    return Math.max(FIRST_ROWS, Number(this.address.get(`${this.card}.rows`)) || 0);
  }

  /** The button may go, so the focus moves on to the first new row. */
  showMore() {
    const before = this.limit();
    this.address.amend({ [`${this.card}.rows`]: String(before + MORE_ROWS), at: this.card });
    this.openers()[before]?.focus({ preventScroll: true });
  }

  openers() {
    return [...this.body.querySelectorAll("button")].filter((it) => it.classList.contains("opener"));
  }

  draw() {
    const [search, open] = [this.address.get("search"), this.address.all(`${this.card}.open`)];
    if (!this.needsDrawing(search, open, this.sorting(), this.limit(), this.element.clientWidth)) return;
    this.sort();
    const matches = this.match(search);
    const found = matches ? this.order.filter((row) => matches[row]) : this.order;
    const drawn = found.slice(0, this.limit());
    const focused = this.openers().findIndex((opener) => opener === document.activeElement);
    this.body.replaceChildren();
    for (const row of drawn) this.body.append(...this.lines(row, open));
    this.status.textContent = `${count(drawn.length)} of ${count(found.length)}`;
    this.more.hidden = drawn.length === found.length;
    for (const layout of LAYOUTS) {
      this.grid.className = layout;
      if (this.grid.offsetWidth <= this.element.clientWidth) break;
    }
    this.openers()[focused]?.focus({ preventScroll: true });
  }

  /**
   * A row and, if it is open, another with its texts in full.
   * @param {number} row
   * @param {string[]} open
   */
  lines(row, open) {
    const [name, aside, cells, [briefSource, source]] = this.table.rows[row];
    const { short, whole } = this.names;
    const isOpen = open.includes(String(row));
    const toggle = () =>
      this.address.amend({ [`${this.card}.open`]: isOpen ? open.filter((it) => it !== String(row)) : [...open, String(row)] });
    const opener = button("opener", "", toggle);
    opener.setAttribute("aria-expanded", String(isOpen));
    opener.setAttribute("aria-label", `All of ${short(name)}`);
    const label = make("div", "name", ...breakable(short(name)));
    // Only the button closes a row, so that clicks can select its text.
    if (!isOpen) label.addEventListener("click", () => getSelection()?.isCollapsed !== false && toggle());
    const line = make("tr", "", make("td", "text", opener, label));
    if (whole(source)) label.after(make("div", "source", short(briefSource)));
    if (this.table.aside) {
      const cell = line.appendChild(make("td", "text aside", make("div", "", ...breakable(short(aside)))));
      cell.dataset.title = this.table.aside;
    }
    this.table.columns.forEach(([title, unit], column) => {
      const value = cells[column];
      const figure = make("span", "", value === null ? "–" : FORMATS[unit](value));
      const marks = bar(unit, cells, column, this.largest[column]);
      const cell = line.appendChild(make("td", unit, ...(marks ? [make("span", "bar", ...marks)] : []), figure));
      cell.dataset.title = title;
    });
    line.toggleAttribute("data-same", whole(aside) === this.table.no_change);
    if (!isOpen) return [line];
    const hidden = whole(aside) === short(aside) ? "" : whole(aside);
    const texts = make("td", "text", ...copyable("whole", whole(name)), ...[hidden, whole(source)].flatMap((it) => copyable("source", it)));
    texts.colSpan = this.titles.length;
    return [line, make("tr", "opened", texts)];
  }
}
