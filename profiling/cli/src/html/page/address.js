// All that the reader has chosen is kept in the address, after the `#`, and the page is drawn from there.

class Address {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.choices = new URLSearchParams(location.hash.slice(1));
    addEventListener("hashchange", () => {
      this.choices = new URLSearchParams(location.hash.slice(1));
      onChange();
    });
  }

  /** @param {string} key */
  get(key) {
    return this.choices.get(key) ?? "";
  }

  /** @param {string} key */
  all(key) {
    return this.choices.getAll(key);
  }

  /**
   * Makes a step that Back undoes. An empty value removes its key.
   * @param {Record<string, string | string[]>} changes
   * @param {"pushState" | "replaceState"} method
   */
  go(changes, method = "pushState") {
    const before = String(this.choices);
    for (const [key, values] of Object.entries(changes)) {
      this.choices.delete(key);
      for (const value of [values].flat()) if (value) this.choices.append(key, value);
    }
    this.choices.sort();
    if (String(this.choices) === before) return;
    try {
      history[method](null, "", `#${this.choices}`);
    } catch {
      // A browser may refuse, in a sandbox or after many changes. The page works without.
    }
    this.onChange();
  }

  /**
   * The same for a change too small to be a step of its own.
   * @param {Record<string, string | string[]>} changes
   */
  amend(changes) {
    this.go(changes, "replaceState");
  }
}

/**
 * Gives a function that tells whether its arguments differ from those of its last call.
 * @returns {(...values: unknown[]) => boolean}
 */
function changeDetector() {
  let last = "";
  return (...values) => last !== (last = JSON.stringify(values));
}
