// Puts the page together.

/**
 * Ties the theme to the address, or else to the system's. Returns the function that applies it.
 * @param {Address} address
 */
function offerThemes(address) {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (address.get("theme") ? address.get("theme") === "dark" : systemIsDark.matches);
  const apply = () => {
    document.documentElement.classList.toggle("dark", isDark());
    byId("theme").textContent = isDark() ? "Light" : "Dark";
  };
  systemIsDark.addEventListener("change", apply);
  byId("theme").addEventListener("click", () => address.go({ theme: isDark() ? "light" : "dark" }));
  return apply;
}

/** @param {Page} page */
function start(page) {
  const names = namesOf(page.names);
  const address = new Address(draw);
  const controls = [offerThemes(address), offerSearch(address)];
  /** @type {TableCard[]} */
  const cards = page.cards.map((data) => new TableCard(data, names, address, () => cards));
  /** @type {Part[]} */
  const parts = [
    ...(page.flame ? [new FlameView(page.flame, names, address)] : []),
    ...(page.course ? [courseCard(page.course, names)] : []),
    ...cards,
  ];
  function draw() {
    controls.forEach((apply) => apply());
    parts.forEach((part) => part.draw());
  }

  document.title = `${page.title} – kp`;
  byId("title").textContent = page.title;
  const top = [tiles(page), ...notes("Caveats", page.caveats), ...notes("Findings", page.findings), ...splits(page)];
  byId("main").replaceChildren(...top, ...parts.map((part) => part.element), ...notes("Hints", page.hints), facts(page));
  addEventListener("resize", draw);
  draw();

  // A shared address opens at the part last used. After a reload the browser knows better.
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  if (navigation?.type === "navigate") parts.find((part) => part.element.id === address.get("at"))?.element.scrollIntoView();
}

start(JSON.parse(byId("data").textContent ?? ""));
