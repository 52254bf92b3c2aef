// The parts of the page that never change: headline figures, the split of the run, notes and facts.

/** @param {Page} page */
function tiles(page) {
  const tiles = page.tiles.map(({ label, value, detail, tone }) =>
    make("div", "tile", make("div", "", label), make("strong", tone ?? "", value), make("div", "", detail)),
  );
  return make("div", "tiles", ...tiles);
}

/** @param {Page} page */
function splits(page) {
  return page.splits.map(({ title, parts, note }, index) => {
    const pieces = parts.map(({ colour, percent }) => {
      const piece = make("i", colour);
      piece.style.flexGrow = String(percent);
      return piece;
    });
    const keys = parts.map(({ colour, label, value, detail }) =>
      key(colour, make("strong", "", value), ` ${label}`, make("small", "", detail ? ` (${detail})` : "")),
    );
    const footer = note ? [make("div", "footer", make("span", "note", `${note}.`))] : [];
    return card(`split-${index}`, title, [], make("div", "split", ...pieces), make("div", "parts", ...keys), ...footer);
  });
}

/**
 * @param {string} title
 * @param {string[]} lines
 */
function notes(title, lines) {
  const items = lines.map((line) => {
    const lead = /^[A-Za-z][A-Za-z0-9 ]{2,27}:(?= )/.exec(line)?.[0] ?? "";
    return make("li", "", ...(lead ? [make("b", "", lead)] : []), line.slice(lead.length));
  });
  const section = card(title.toLowerCase(), title, [], make("ul", "", ...items));
  section.classList.add(section.id);
  return lines.length ? [section] : [];
}

/** @param {Page} page */
function facts(page) {
  const list = make("dl");
  for (const [key, value] of page.facts) list.append(make("dt", "", key), make("dd", "", value));
  return make("details", "", make("summary", "", "About this run"), list);
}
