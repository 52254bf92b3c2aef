// The flame graph, with the whole run on top. Siblings that are too narrow to see are drawn as one
// striped block, a crowd, which zooms as a frame does.

const ROW_PIXELS = 23;
const MIN_PIXELS = 3;
const CHARACTER_PIXELS = 7;
/** A crowd is at most this part of the graph, so that a zoom into it brings its frames closer. */
const MAX_CROWD = 0.1;
/** The zoomed frame's crowd is at least this wide, so that every frame can be reached. */
const MIN_CROWD_PIXELS = 12;

/**
 * As much of a name as fits. Its namespaces go first and then its middle, as names share those.
 * @param {string} name
 * @param {number} pixels
 */
function frameLabel(name, pixels) {
  const room = Math.floor((pixels - 8) / CHARACTER_PIXELS);
  if (room < 4) return "";
  let rest = name;
  while (rest.length > room && /^…?[\w.]+::\w/.test(rest)) rest = `…${rest.slice(rest.indexOf("::") + 2)}`;
  if (rest.length <= room) return rest;
  const letters = [...rest.replace(/^…/, "")];
  if (letters.length <= room) return letters.join("");
  const tail = room < 10 ? 0 : Math.floor(room / 2);
  return [...letters.slice(0, room - tail - 1), "…", ...letters.slice(letters.length - tail)].join("");
}

class FlameView {
  /**
   * @param {Flame} flame
   * @param {Names} names
   * @param {Address} address
   */
  constructor(flame, names, address) {
    this.tree = new CallTree(flame, names);
    this.names = names;
    this.address = address;
    this.needsDrawing = changeDetector();
    /** @type {Map<EventTarget | null, Block>} */
    this.blocks = new Map();
    /** @type {Block[][]} each from left to right */
    this.rows = [];

    this.graph = make("div", "flame");
    this.listen();
    this.zoomed = make("div", "zoomed");
    this.status = make("span", "note");
    this.reset = button("link", "Reset zoom", () => this.zoom(0));
    this.sides = tabs(["New", "Old"], (index) => address.go({ side: index ? "old" : "", siblings: "", at: "flame" }));
    const keys =
      flame.no_change === null
        ? [...new Set(flame.frames.slice(1).map(([, kind]) => kind))].map((kind) => key(kind, kind))
        : [key("slower", "slower or new"), key("faster", "faster or vanished"), key("same", flame.no_change)];
    const controls = [...(flame.no_change === null ? [] : [this.sides.element]), make("div", "legend", ...keys)];
    this.element = card("flame", "Flame graph", controls, this.graph, this.zoomed, make("div", "footer", this.status, this.reset));
  }

  listen() {
    /** @type {<Type extends keyof HTMLElementEventMap>(type: Type, act: (block: Block, event: HTMLElementEventMap[Type]) => void) => void} */
    const on = (type, act) =>
      this.graph.addEventListener(type, (event) => {
        const block = this.blocks.get(event.target);
        if (block) act(block, event);
        else hideTooltip();
      });
    on("click", ({ id, siblings }) => this.zoom(id, siblings));
    on("pointermove", (block, { clientX, clientY }) => showTooltip(clientX, clientY, this.describe(block)));
    on("focusin", (block) => {
      this.makeTabStop(block);
      if (!block.element.matches(":focus-visible")) return;
      const { left, top } = block.element.getBoundingClientRect();
      showTooltip(left, top + ROW_PIXELS / 2, this.describe(block));
    });
    on("keydown", (block, event) => {
      if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.neighbour(block, event.key)?.element.focus();
    });
    this.graph.addEventListener("pointerleave", hideTooltip);
    this.graph.addEventListener("focusout", hideTooltip);
    addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape" && !(target instanceof HTMLInputElement) && !this.reset.hidden) this.zoom(0);
    });
  }

  /**
   * Tab enters and leaves the graph in one step, and the arrow keys move inside it.
   * @param {Block} chosen
   */
  makeTabStop(chosen) {
    for (const block of this.blocks.values()) block.element.tabIndex = block === chosen ? 0 : -1;
  }

  /**
   * @param {Block} block
   * @param {string} arrow
   * @returns {Block | undefined}
   */
  neighbour(block, arrow) {
    const row = this.rows[block.depth];
    if (arrow === "ArrowUp") return block.parent;
    if (arrow === "ArrowDown") return this.rows[block.depth + 1]?.find((it) => it.parent === block);
    return row[row.indexOf(block) + (arrow === "ArrowLeft" ? -1 : 1)];
  }

  /**
   * @param {number} id
   * @param {Siblings} [siblings] to show only these of its children
   */
  zoom(id, siblings) {
    const steps = this.tree.lineage(id).slice(1).map((id) => this.tree.step(id));
    this.address.go({ zoom: steps, siblings: siblings?.join("-") ?? "", at: "flame" });
  }

  draw() {
    const { tree, address } = this;
    const [search, steps, range] = [address.get("search"), address.all("zoom"), address.get("siblings")];
    const isOld = tree.noChange !== null && address.get("side") === "old";
    if (!this.needsDrawing(search, steps, range, isOld, this.graph.clientWidth)) return;
    const hadFocus = [this.graph, this.zoomed, this.reset].some((it) => it.contains(document.activeElement));
    tree.choose(isOld ? BEFORE : NOW);
    this.sides.press(Number(isOld));
    const id = tree.follow(steps);
    const [from, to] = range.split("-").map(Number);
    const isRange = Number.isInteger(from) && from < to && to <= tree.children[id].length;
    const zoomed = this.layOut(id, isRange ? [from, to] : undefined);
    const found = tree.search(search);
    for (const block of this.blocks.values()) this.paint(block, found);
    this.graph.replaceChildren();
    for (const { element } of this.blocks.values()) this.graph.append(element);
    this.graph.style.height = `${this.rows.length * ROW_PIXELS}px`;

    const [, , name, , , , source] = tree.frames[id];
    const figures = make("p", "figures", ...tree.figures(id).map((text) => make("span", "", text)));
    this.zoomed.replaceChildren(...copyable("whole", this.names.whole(name)), ...copyable("source", this.names.whole(source)), figures);
    this.zoomed.hidden = id === 0;
    this.reset.hidden = id === 0 && !isRange;
    this.status.textContent = this.explain(found, isOld);
    hideTooltip();
    this.makeTabStop(zoomed);
    if (hadFocus) zoomed.element.focus({ preventScroll: true });
  }

  /**
   * @param {ReturnType<CallTree["search"]>} found
   * @param {boolean} isOld
   */
  explain(found, isOld) {
    if (!found) return "Width is time, and what ran inside a frame is below it. Click to zoom, or use the arrow keys and Enter.";
    if (!found.holds[0]) return "No frame matches. The graph has regions, kernels, copies and MPI calls.";
    if (found.seconds === 0 && this.tree.noChange !== null) return `The matches took time only in the ${isOld ? "new" : "old"} run.`;
    return `Matches take ${duration(found.seconds)}, ${this.tree.share(found.seconds)} of the run.`;
  }

  /**
   * Makes the blocks, and returns the one that is zoomed in on.
   * @param {number} zoomedId
   * @param {Siblings} [range]
   */
  layOut(zoomedId, range) {
    const { tree } = this;
    const pixels = this.graph.clientWidth || 1;
    this.blocks.clear();
    this.rows = [];
    /** @type {(parent: Block | undefined, id: number, left: number, width: number, siblings?: Siblings) => Block} */
    const put = (parent, id, left, width, siblings) => {
      const depth = parent ? parent.depth + 1 : 0;
      const block = { element: placed(make("button"), left, width), parent, depth, id, siblings, pixels: width * pixels };
      block.element.style.top = `${depth * ROW_PIXELS}px`;
      this.blocks.set(block.element, block);
      (this.rows[depth] ??= []).push(block);
      return block;
    };
    /** @type {(block: Block, left: number, width: number) => void} */
    const fill = (block, left, width) => {
      const children = tree.children[block.id];
      const [first, end] = block.siblings ?? [0, children.length];
      // Estimates, and kernels that overlap, can outweigh their parent.
      const scale = width / Math.max(tree.total(children.slice(first, end)), block.siblings ? 0 : tree.seconds(block.id));
      for (let from = first, to = first + 1; from < end; from = to++) {
        let span = tree.seconds(children[from]) * scale;
        if (span * pixels >= MIN_PIXELS) {
          fill(put(block, children[from], left, span), left, span);
        } else {
          while (to < end && span < MAX_CROWD) span += tree.seconds(children[to++]) * scale;
          const shown = Math.max(span, block === zoomed ? MIN_CROWD_PIXELS / pixels : 0);
          if (shown * pixels >= 1) put(block, block.id, Math.min(left, 1 - shown), shown, [from, to]);
        }
        left += span;
      }
    };
    let zoomed = put(undefined, 0, 0, 1);
    for (const id of tree.lineage(zoomedId).slice(1)) zoomed = put(zoomed, id, 0, 1);
    if (range) zoomed = put(zoomed, zoomedId, 0, 1, range);
    fill(zoomed, 0, 1);
    return zoomed;
  }

  /**
   * @param {Block} block
   * @param {ReturnType<CallTree["search"]>} found
   */
  paint(block, found) {
    const { element, id, siblings, pixels } = block;
    const [, kind, name, [, now], [, before]] = this.tree.frames[id];
    const verdict = this.tree.verdict(id);
    const text = siblings ? counted(siblings[1] - siblings[0], "small frame") : this.names.short(name);
    element.setAttribute("aria-label", text);
    element.setAttribute("aria-describedby", "tooltip");
    if (siblings) {
      element.className = "crowd";
      if (pixels > text.length * CHARACTER_PIXELS + 10) element.textContent = text;
    } else {
      element.textContent = frameLabel(text, pixels);
      element.className = !verdict ? (id ? kind : "root") : verdict === this.tree.noChange ? "same" : now > before ? "slower" : "faster";
      if (verdict) element.style.setProperty("--strength", `${Math.min(100, 25 + (150 * Math.abs(now - before)) / (Math.max(now, before) || 1))}%`);
    }
    if (!found || block.depth === 0) return;
    const holds = this.members(block).some((id) => found.holds[id]);
    element.classList.add(!siblings && found.matches[id] ? "match" : holds ? "holds" : "dim");
  }

  /** @param {Block} block */
  members({ id, siblings }) {
    return siblings ? this.tree.children[id].slice(...siblings) : [id];
  }

  /** @param {Block} block */
  describe(block) {
    const { tree, names } = this;
    const line = (/** @type {string} */ text) => make("div", "", text);
    if (block.siblings) {
      const members = this.members(block);
      return [line(`${counted(members.length, "small frame")}, with ${duration(tree.total(members))} in all`)];
    }
    const [, kind, name, , , , source] = tree.frames[block.id];
    const heading = make("div", "name", names.short(name), make("span", "aside", block.id === 0 ? "" : kind));
    const place = names.whole(source) ? [make("div", "source", names.whole(source))] : [];
    return [heading, ...place, ...tree.figures(block.id).map(line)];
  }
}
