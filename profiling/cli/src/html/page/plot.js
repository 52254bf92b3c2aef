// A plot over the run: stacked bars if its points have totals, and otherwise lines.

const PLOT_PIXELS = 220;
const MARGIN = { left: 66, right: 24, top: 8, bottom: 38 };
const COLOURS = 6;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} text
 */
function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}

/**
 * Round values in a range, no more than `most` steps apart from end to end.
 * @param {[from: number, to: number]} range
 * @param {number} most
 * @param {Unit} unit
 */
function ticks([from, to], most, unit) {
  const least = Math.max((to - from) / most, unit === "seconds" ? 1e-9 : 1);
  const base = unit === "bytes" ? 1024 ** Math.floor(Math.log2(least) / 10) : 1;
  const decade = base * 10 ** Math.floor(Math.log10(least / base));
  const step = [1, 2, 5].map((factor) => factor * decade).find((step) => step >= least) ?? 10 * decade;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step);
}

class PlotView {
  /**
   * @param {Plot} plot
   * @param {Names} names
   */
  constructor(plot, names) {
    this.plot = plot;
    this.names = names;
    this.isStacked = plot.points[0].total !== null;
    /** @type {[number, number]} */
    this.range = [plot.points[0].span[0], plot.points[plot.points.length - 1].span[1]];
    this.width = 0;
    this.chosen = 0;
    this.cursor = shape("rect", { class: "cursor", y: MARGIN.top, height: PLOT_PIXELS - MARGIN.top - MARGIN.bottom });

    this.area = make("div", "plot");
    const roles = { tabindex: 0, role: "slider", "aria-label": plot.title, "aria-valuemin": 1, "aria-valuemax": plot.points.length };
    for (const [name, value] of Object.entries(roles)) this.area.setAttribute(name, String(value));
    this.listen();
    const keys = plot.series.map(({ name, detail }, index) =>
      key(this.colour(index), ...breakable(names.short(name)), " ", make("small", "", detail)),
    );
    if (this.isStacked) keys.push(key("rest", "the rest"));
    const caption = make("figcaption", "", plot.title);
    this.element = make("figure", "", caption, this.area, make("div", "parts", ...keys), make("p", "note", plot.note));
  }

  listen() {
    const { area, plot } = this;
    const point = (/** @type {PointerEvent} */ { clientX }) => {
      const x = clientX - area.getBoundingClientRect().left;
      const distances = plot.points.map(({ span }) => Math.max(this.x(span[0]) - x, x - this.x(span[1])));
      this.choose(distances.indexOf(Math.min(...distances)));
    };
    area.addEventListener("pointermove", point);
    area.addEventListener("pointerdown", point);
    area.addEventListener("focus", () => this.choose(this.chosen));
    area.addEventListener("keydown", (event) => {
      const last = plot.points.length - 1;
      const wanted = { ArrowLeft: this.chosen - 1, ArrowRight: this.chosen + 1, Home: 0, End: last }[event.key];
      if (wanted === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.choose(Math.max(0, Math.min(wanted, last)));
    });
    for (const type of ["pointerleave", "blur"]) {
      area.addEventListener(type, () => {
        this.cursor.setAttribute("width", "0");
        hideTooltip();
      });
    }
  }

  /** @param {number} series */
  colour(series) {
    return `series-${series % COLOURS}`;
  }

  /** @param {number} value */
  x(value) {
    const [from, to] = this.range;
    return MARGIN.left + ((value - from) / (to - from || 1)) * (this.width - MARGIN.left - MARGIN.right);
  }

  /** @param {number} value */
  y(value) {
    return MARGIN.top + (1 - Math.min(1, value / (this.plot.top || 1))) * (PLOT_PIXELS - MARGIN.top - MARGIN.bottom);
  }

  /**
   * Marks a point and shows its figures.
   * @param {number} index
   */
  choose(index) {
    const { label, span, total } = this.plot.points[index];
    const format = FORMATS[this.plot.y];
    const heading = total === null ? label : `${label}: ${format(total)} a step`;
    const lines = this.plot.series.flatMap(({ name, values: { [index]: value } }, series) =>
      value === null ? [] : [make("div", "", key(this.colour(series), `${this.names.short(name)}: ${this.isStacked ? "~" : ""}${format(value)}`))],
    );
    const [left, right] = span.map((value) => this.x(value));
    this.chosen = index;
    this.cursor.setAttribute("x", String(left));
    this.cursor.setAttribute("width", String(Math.max(1, right - left)));
    this.area.setAttribute("aria-valuenow", String(index + 1));
    this.area.setAttribute("aria-valuetext", [heading, ...lines.map((line) => line.textContent)].join("; "));
    const box = this.area.getBoundingClientRect();
    showTooltip(box.left + left, box.bottom - MARGIN.bottom, [make("div", "", make("b", "", heading)), ...lines]);
  }

  draw() {
    if (this.width === (this.width = this.area.clientWidth)) return;
    const image = shape("svg", { width: this.width, height: PLOT_PIXELS });
    image.append(...this.axes(), ...(this.isStacked ? this.bars() : this.lines()), this.cursor);
    this.area.replaceChildren(image);
  }

  axes() {
    const { x: [title, unit], y, top } = this.plot;
    const [left, right] = [MARGIN.left, this.width - MARGIN.right];
    const bottom = this.y(0);
    return [
      ...ticks([0, top], 6, y).flatMap((value) => [
        shape("path", { class: "grid", d: `M${left - 4} ${this.y(value)}H${right}` }),
        shape("text", { class: "y", x: left - 8, y: this.y(value) }, FORMATS[y](value)),
      ]),
      ...ticks(this.range, Math.max(3, (right - left) / 70), unit).flatMap((value) => [
        shape("path", { class: "grid", d: `M${this.x(value)} ${bottom}v5` }),
        shape("text", { class: "x", x: this.x(value), y: bottom + 18 }, FORMATS[unit](value)),
      ]),
      shape("text", { x: (left + right) / 2, y: PLOT_PIXELS - 4 }, title),
    ];
  }

  bars() {
    return this.plot.points.flatMap(({ span, total }, index) => {
      const [left, right] = span.map((value) => this.x(value));
      const parts = this.plot.series.map(({ values }) => Math.max(0, values[index] ?? 0));
      const [whole, sum] = [total ?? 0, parts.reduce((a, b) => a + b, 0)];
      // Estimates can outweigh the step, whose own time is measured.
      const scale = sum > whole ? whole / sum : 1;
      let below = 0;
      return [...parts.map((part) => part * scale), whole - sum * scale].map((part, series) => {
        const [bottom, top] = [this.y(below), this.y((below += part))];
        const colour = series < parts.length ? this.colour(series) : "rest";
        return shape("rect", { class: colour, x: left, y: top, width: Math.max(1, right - left - 1), height: Math.max(0, bottom - top) });
      });
    });
  }

  lines() {
    return this.plot.series.map(({ values }, series) => {
      const points = values.flatMap((value, index) => (value === null ? [] : [this.x(this.plot.points[index].span[0]), this.y(value)]));
      return shape("polyline", { class: this.colour(series), points: points.join(" ") });
    });
  }
}

/**
 * @param {Course} course
 * @param {Names} names
 * @returns {Part}
 */
function courseCard({ sentence, plots }, names) {
  const views = plots.map((plot) => new PlotView(plot, names));
  const text = make("p", "sentence", sentence.replace(/^Steps: /, ""));
  const element = card("steps", "Steps", [], text, make("div", "side-by-side", ...views.map((it) => it.element)));
  return { element, draw: () => views.forEach((view) => view.draw()) };
}
