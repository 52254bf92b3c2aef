// One rule for what matches a search, so that the tables and the flame graph agree.

/**
 * Gives a function from a search to whether each item has all its words, or to null if it has no word.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, index: number) => string[]} textsOf
 * @returns {(search: string) => boolean[] | null}
 */
function matcher(items, textsOf) {
  /** @type {string[] | undefined} */
  let texts;
  /** @type {boolean[] | null} */
  let matches = null;
  const hasChanged = changeDetector();
  return (search) => {
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return null;
    texts ??= items.map((item, index) => textsOf(item, index).join(" ").toLowerCase());
    if (hasChanged(words)) matches = texts.map((text) => words.every((word) => text.includes(word)));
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
