// One rule for what matches a search, so that the tables and the flame graph agree.

/**
 * The page's names. Many rows and frames share one, so each is searched once.
 * @param {Page["names"]} all
 * @returns {Names}
 */
function namesOf(all) {
  /** @type {string[] | undefined} */
  let lower;
  /** @type {[word: string, isIn: boolean[]][]} */
  let words = [];
  const hasChanged = changeDetector();
  return {
    whole: (id) => all[id][0],
    short: (id) => all[id][1] ?? all[id][0],
    words(search) {
      const find = (/** @type {string} */ word) => (lower ??= all.map(([name]) => name.toLowerCase())).map((name) => name.includes(word));
      if (hasChanged(search)) words = (search.toLowerCase().match(/\S+/g) ?? []).map((word) => [word, find(word)]);
      return words;
    },
  };
}

/**
 * Gives a function from a search to whether each item has all its words, or to null if it has no word.
 * @template Item
 * @param {Item[]} items
 * @param {Names} names
 * @param {(item: Item, isIn: boolean[], word: string, index: number) => boolean} has
 * @returns {(search: string) => boolean[] | null}
 */
function matcher(items, names, has) {
  /** @type {boolean[] | null} */
  let matches = null;
  const hasChanged = changeDetector();
  return (search) => {
    if (!hasChanged(search)) return matches;
    matches = null;
    for (const [word, isIn] of names.words(search)) {
      matches = items.map((item, index) => (matches?.[index] ?? true) && has(item, isIn, word, index));
    }
    return matches;
  };
}

/**
 * Ties the search box to the address. What is typed in one go is one step for Back.
 * @param {Address} address
 */
function offerSearch(address) {
  const box = /** @type {HTMLInputElement} */ (byId("search"));
  let typedAt = "";
  box.addEventListener("input", () => {
    address.go({ search: box.value }, typedAt === location.href ? "replaceState" : "pushState");
    typedAt = location.href;
  });
  box.addEventListener("blur", () => (typedAt = ""));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box) return;
    event.preventDefault();
    box.focus();
    box.select();
  });
  return () => {
    if (box.value !== address.get("search")) box.value = address.get("search");
  };
}
