// Finds text that a reader could not read. Each function runs inside the page, so it stands alone.

/** Texts that reach out of their card or the window, or that their own box cuts. */
function cutTexts() {
  const isCut = (/** @type {Element} */ element) => {
    const limit = (element.closest(".card, .tile") ?? document.body).getBoundingClientRect();
    const { left, right } = element.getBoundingClientRect();
    const isClipped = element instanceof HTMLElement && element.clientWidth > 0 && element.scrollWidth > element.clientWidth + 1;
    return left < limit.left || right > Math.min(limit.right, innerWidth) || isClipped;
  };
  const all = [...document.querySelectorAll("main *")];
  return all.filter((it) => it.textContent && it.checkVisibility() && isCut(it)).map((it) => it.textContent);
}

/** Texts whose contrast with their background is below WCAG's 4.5 to 1. */
function faintTexts() {
  const canvas = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d", { willReadFrequently: true }));
  /** @type {(layers: [colour: string, opacity: number][]) => number} */
  const luminance = (layers) => {
    for (const [colour, opacity] of layers) {
      [canvas.fillStyle, canvas.globalAlpha] = [colour, opacity];
      canvas.fillRect(0, 0, 1, 1);
    }
    const linear = [...canvas.getImageData(0, 0, 1, 1).data].map((it) => (it <= 10 ? it / 3295 : ((it / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2];
  };
  const isFaint = (/** @type {Element} */ element) => {
    const styles = [];
    for (let it = /** @type {Element | null} */ (element); it; it = it.parentElement) styles.unshift(getComputedStyle(it));
    const behind = styles.map((style) => /** @type {[string, number]} */ ([style.backgroundColor, 1]));
    const opacity = styles.reduce((product, style) => product * Number(style.opacity), 1);
    const both = [behind, behind.concat([[getComputedStyle(element).color, opacity]])].map((layers) => luminance(layers) + 0.05);
    return Math.max(...both) / Math.min(...both) < 4.5;
  };
  const hasText = (/** @type {Element} */ it) => [...it.childNodes].some((node) => node instanceof Text && node.data.trim());
  const all = [...document.querySelectorAll("body *")].filter((it) => it.checkVisibility() && !it.closest(":disabled"));
  return all.filter((it) => hasText(it) && isFaint(it)).map((it) => it.textContent);
}

module.exports = { cutTexts, faintTexts };
