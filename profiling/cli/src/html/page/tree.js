// The call tree behind the flame graph: its order, what matches a search, and the words for a frame.

const NOW = 3;
const BEFORE = 4;

class CallTree {
  /**
   * @param {Flame} flame
   * @param {Names} names
   */
  constructor({ frames, columns, no_change }, names) {
    this.frames = frames;
    this.columns = columns;
    this.noChange = no_change;
    this.names = names;
    /** @type {typeof NOW | typeof BEFORE | undefined} which side of a comparison gives the widths */
    this.side = undefined;
    /** @type {number[][]} those that took any time, the longest first */
    this.children = [];
    this.match = matcher(frames, names, ({ 1: kind, 2: name, 6: source }, isIn, word, id) =>
      id > 0 && (isIn[name] || isIn[source] || kind.includes(word) || (no_change !== null && this.verdict(id).includes(word))),
    );
  }

  /** @param {typeof NOW | typeof BEFORE} side */
  choose(side) {
    if (side === this.side) return;
    this.side = side;
    this.children = this.frames.map(() => []);
    this.frames.forEach(({ 0: parent }, id) => id > 0 && this.seconds(id) > 0 && this.children[parent].push(id));
    for (const ids of this.children) ids.sort((a, b) => this.seconds(b) - this.seconds(a));
  }

  /** @param {number} id */
  seconds(id) {
    return this.frames[id][this.side ?? NOW][1];
  }

  /** @param {number[]} ids */
  total(ids) {
    return ids.reduce((sum, id) => sum + this.seconds(id), 0);
  }

  /** @param {number} seconds */
  share(seconds) {
    return percent(Math.min(100, (100 * seconds) / (this.seconds(0) || 1)));
  }

  /**
   * From the root to `id`.
   * @param {number} id
   */
  lineage(id) {
    const ids = [id];
    while (ids[0] !== 0) ids.unshift(this.frames[ids[0]][0]);
    return ids;
  }

  /**
   * What an address calls a frame. Unlike its number, that holds for the page of another run.
   * @param {number} id
   */
  step(id) {
    return `${this.frames[id][1]} ${this.names.short(this.frames[id][2])}`;
  }

  /**
   * The frame that these steps lead to, as far as they exist.
   * @param {string[]} steps
   */
  follow(steps) {
    let id = 0;
    for (const step of steps) {
      const child = this.children[id].find((child) => this.step(child) === step);
      if (child === undefined) break;
      id = child;
    }
    return id;
  }

  /**
   * In the words of the table of changes. Empty if this is no comparison.
   * @param {number} id
   */
  verdict(id) {
    const [, , , [calls, now], [oldCalls, before], isSame] = this.frames[id];
    if (this.noChange === null) return "";
    if (calls === 0 || oldCalls === 0) return calls === 0 ? "vanished" : "new";
    return isSame || now === before ? this.noChange : now > before ? "slower" : "faster";
  }

  /**
   * Which frames match, which of all hold a match, and their time with nested ones counted once.
   * @param {string} search
   */
  search(search) {
    const matches = this.match(search);
    if (!matches) return null;
    const [covered, holds] = [[...matches], [...matches]];
    let seconds = 0;
    this.frames.forEach(({ 0: parent }, id) => {
      if (covered[parent]) covered[id] = true;
      else if (covered[id]) seconds += this.seconds(id);
    });
    for (let id = this.frames.length - 1; id > 0; id--) holds[this.frames[id][0]] ||= holds[id];
    return { matches, holds, seconds };
  }

  /** @param {number} id */
  figures(id) {
    const [, , , now, before, , , cells] = this.frames[id];
    const amount = (/** @type {Amount} */ [calls, seconds]) => duration(seconds) + (id === 0 ? "" : ` in ${counted(calls, "call")}`);
    if (this.noChange !== null) {
      return [`Old: ${amount(before)}`, `New: ${amount(now)}`, `Change: ${FORMATS.change(now[1] - before[1])}, ${this.verdict(id)}`];
    }
    const own = Math.max(0, this.seconds(id) - this.total(this.children[id]));
    return [
      `${amount(now)}, ${this.share(now[1])} of the run`,
      ...(this.children[id].length ? [`Own time: ${duration(own)}`] : []),
      ...cells.flatMap((value, at) => (value === null ? [] : [`${this.columns[at][0]}: ${FORMATS[this.columns[at][1]](value)}`])),
    ];
  }
}
