// Opens a page in a headless browser, takes steps on it, and prints what they saw as JSON:
//   node drive.cjs chrome|firefox PROGRAM PAGE STEPS-AS-JSON
// A target is a CSS selector, or `SELECTOR >> TEXT` for the first such element that holds the text.
// An error in the page, a dialog or a request for anything but the page itself fails the run.

const { pathToFileURL } = require("node:url");
const { launch } = require("puppeteer-core");
const { cutTexts, faintTexts } = require("./legibility.cjs");

/** @typedef {import("puppeteer-core").Page} Tab */
/** @typedef {import("puppeteer-core").KeyInput} Key */
/** @typedef {(page: Tab, target: string, value: string) => Promise<unknown>} Step */

/** @type {(page: Tab, target: string) => Promise<import("puppeteer-core").ElementHandle>} */
async function find(page, target) {
  const [selector, text = ""] = target.split(" >> ");
  const first = (/** @type {string} */ selector, /** @type {string} */ text) =>
    [...document.querySelectorAll(selector)].find((it) => it.textContent?.includes(text) && it.checkVisibility());
  const found = (await page.evaluateHandle(first, selector, text)).asElement();
  if (!found) throw new Error(`nothing visible is ${target}`);
  const element = /** @type {import("puppeteer-core").ElementHandle} */ (found);
  await element.evaluate((it) => it.scrollIntoView({ block: "nearest" }));
  return element;
}

/** @type {(page: Tab) => Promise<number>} the seconds from the start of loading */
const painted = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000)))));

/** @type {(page: Tab, steps: number) => Promise<unknown>} */
const travel = (page, steps) =>
  page.evaluate((steps) => new Promise((done) => (addEventListener("hashchange", () => done(null)), history.go(steps))), steps);

/** @type {(page: Tab, keys: string) => Promise<void>} such as `Shift+Tab` */
async function press(page, keys) {
  const all = /** @type {Key[]} */ (keys.split("+"));
  for (const key of all) await page.keyboard.down(key);
  for (const key of all.reverse()) await page.keyboard.up(key);
}

/** @type {(page: Tab) => Promise<string>} */
const focused = (page) => page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent ?? "");

/** @type {Record<string, Step>} */
const ACTIONS = {
  click: async (page, target, count) => (await find(page, target)).click({ count: Number(count ?? 1) }),
  hover: async (page, target) => (await find(page, target)).hover(),
  type: (page, text) => page.keyboard.type(text),
  press,
  // Presses Tab until the focus is on a match of the selector.
  tab: async (page, selector) => {
    for (let presses = 0; presses < 200; presses++) {
      await press(page, "Tab");
      if (await page.evaluate((selector) => document.activeElement?.matches(selector), selector)) return;
    }
    throw new Error(`Tab does not reach ${selector}`);
  },
  // Waits until the focused element has this text.
  until: (page, text) => page.waitForFunction((text) => document.activeElement?.textContent === text, { timeout: 30000 }, text),
  reload: (page) => page.reload(),
  back: (page) => travel(page, -1),
  forward: (page) => travel(page, 1),
  // Loads the page anew, with this after its `#`, or else at its present address.
  open: async (page, choices) => {
    const address = new URL(await page.evaluate(() => location.href));
    address.hash = choices ?? address.hash;
    await page.goto("about:blank");
    await page.goto(address.href);
  },
  resize: (page, width) => page.setViewport({ width: Number(width), height: 1000 }).then(() => painted(page)),
  // Only in Chromium.
  darken: (page) => page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]).then(() => painted(page)),
  screenshot: (page, path, whole) => page.screenshot({ path, fullPage: Boolean(whole) }),
};

/** @type {Record<string, Step>} */
const OBSERVATIONS = {
  texts: (page, selector) => page.$$eval(selector, (all) => all.filter((it) => it.checkVisibility()).map((it) => it.textContent)),
  style: async (page, target, name) => (await find(page, target)).evaluate((it, name) => getComputedStyle(it).getPropertyValue(name), name),
  // As a percentage of the parent's.
  width: async (page, target) =>
    (await find(page, target)).evaluate((element) => {
      const [own, outer] = [element, element.parentElement].map((box) => box?.getBoundingClientRect().width ?? 0);
      return Math.round((100 * own) / outer);
    }),
  inView: (page, selector) => page.$eval(selector, (it) => it.getBoundingClientRect().top < innerHeight),
  focused,
  address: (page) => page.evaluate(() => location.hash),
  selection: (page) => page.evaluate(() => String(getSelection()).trim()),
  search: (page) => page.$eval("input", (box) => box.value),
  cut: (page) => page.evaluate(cutTexts),
  faint: (page) => page.evaluate(faintTexts),
  seconds: painted,
};

async function main() {
  const [name, executablePath, file, steps] = process.argv.slice(2);
  const url = pathToFileURL(file).href;
  // Neither browser can look up a host. Chromium's sandbox refuses to run as root.
  const options =
    name === "firefox"
      ? { browser: /** @type {const} */ ("firefox"), extraPrefsFirefox: { "network.dns.disabled": true } }
      : { pipe: true, args: ["--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"] };
  const browser = await launch({ ...options, executablePath, timeout: 0, defaultViewport: { width: 1280, height: 1000 } });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(0);
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("console", (message) => faults.push(message.text()));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
    // Firefox tells of the fonts of its own first tab, which are `data:`.
    const isLocal = (/** @type {string} */ wanted) => [url, "data:", "about:"].some((start) => wanted.startsWith(start));
    page.on("request", (request) => isLocal(request.url()) || faults.push(`a request for ${request.url()}`));
    await page.goto(url);
    const seen = [];
    for (const [name, target, value] of JSON.parse(steps)) {
      if (faults.length > 0) break;
      else if (name in ACTIONS) await ACTIONS[name](page, target, value);
      else seen.push(await OBSERVATIONS[name](page, target, value));
    }
    if (faults.length > 0) throw new Error(faults.join("\n"));
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
}

main();
