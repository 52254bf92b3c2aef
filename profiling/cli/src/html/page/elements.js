// Small pieces of the page. A string among the children becomes text, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} className
 * @param {string} text
 * @param {() => void} onClick
 */
function button(className, text, onClick) {
  const element = make("button", className, text);
  element.addEventListener("click", onClick);
  return element;
}

/**
 * Places an element along its parent; both numbers are fractions of the parent's width.
 * @template {HTMLElement} Placed
 * @param {Placed} element
 * @param {number} left
 * @param {number} width
 */
function placed(element, left, width) {
  element.style.left = `${left * 100}%`;
  element.style.width = `${width * 100}%`;
  return element;
}

/**
 * Buttons of which one is pressed.
 * @param {string[]} titles
 * @param {(index: number) => void} onChoice
 */
function tabs(titles, onChoice) {
  const buttons = titles.map((title, index) => button("", title, () => onChoice(index)));
  const press = (/** @type {number} */ chosen) =>
    buttons.forEach((tab, index) => tab.setAttribute("aria-pressed", String(index === chosen)));
  return { element: make("div", "tabs", ...buttons), buttons, press };
}

/**
 * A colour and what it stands for.
 * @param {string} colour a class
 * @param {(Node | string)[]} meaning
 */
function key(colour, ...meaning) {
  return make("span", "key", make("i", colour), ...meaning);
}

/**
 * Text in full, with a button that copies it. Nothing if there is no text.
 * @param {string} className
 * @param {string} text
 */
function copyable(className, text) {
  const shown = make("p", className, text);
  const copy = button("link", "Copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(shown);
      copy.textContent = "Selected";
    }
  });
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
  return text ? [make("div", "copyable", shown, copy)] : [];
}

/**
 * A name that breaks between its parts where it must wrap.
 * @param {string} name
 */
function breakable(name) {
  return name.split(/(?<=::|[/_<])/).flatMap((part, index) => (index ? [make("wbr"), part] : [part]));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Node[]} controls
 * @param {Node[]} body
 */
function card(id, title, controls, ...body) {
  const section = make("section", "card", make("div", "heading", make("h2", "", title), ...controls), ...body);
  section.id = id;
  section.setAttribute("aria-label", title);
  return section;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Shows the tooltip near a point of the window, and inside the window.
 * @param {number} x
 * @param {number} y
 * @param {Node[]} content
 */
function showTooltip(x, y, content) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { offsetWidth, offsetHeight } = tooltip;
  const left = Math.min(x + 12, document.body.clientWidth - offsetWidth - 8);
  const top = y + 18 + offsetHeight > innerHeight ? y - offsetHeight - 18 : y + 18;
  tooltip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top) + scrollY}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}
