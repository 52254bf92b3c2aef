// A card of tables, of which one is shown at a time.

class TableCard {
  /**
   * @param {Card} data
   * @param {Names} names
   * @param {Address} address
   * @param {() => TableCard[]} allCards
   */
  constructor({ id, title, tables }, names, address, allCards) {
    this.id = id;
    this.title = title;
    this.address = address;
    this.allCards = allCards;
    this.views = tables.map((table) => new TableView(table, id, names, address));
    const titles = tables.map((table) => table.title);
    this.tabs = tabs(titles, (index) => address.go({ [id]: titles[index], [`${id}.rows`]: "", [`${id}.open`]: "", at: id }));
    this.body = make("div");
    this.element = card(id, title, [this.tabs.element], this.body);
  }

  draw() {
    const counts = this.views.map((view) => view.matchCount());
    const chosen = this.views.findIndex((view) => view.table.title === this.address.get(this.id));
    const shown = counts[chosen] > 0 ? chosen : counts.findIndex((count) => count > 0);
    this.tabs.press(shown);
    this.tabs.buttons.forEach((tab, index) => {
      tab.replaceChildren(this.views[index].table.title, " ", make("small", "", count(counts[index])));
      tab.disabled = counts[index] === 0;
    });
    const content = shown < 0 ? make("p", "note", this.whereElse()) : this.views[shown].element;
    if (this.body.firstChild !== content) this.body.replaceChildren(content);
    this.views[shown]?.draw();
  }

  whereElse() {
    const others = this.allCards().filter((card) => card.views.some((view) => view.matchCount() > 0));
    return others.length ? `The matches are under ${others.map((card) => `“${card.title}”`).join(" and ")}.` : "No name matches.";
  }
}
