import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import axe from 'axe-core';
import { Key, WebDriver } from 'selenium-webdriver';
import { Executor, HttpClient } from 'selenium-webdriver/http/index.js';
import * as page from './page.js';
import { freePort, QUARTERDECK } from './processes.js';
import { until } from './wait.js';

const CLICKABLE = 'button, [role=menuitem], [role=option], label, [type=checkbox][aria-label]';
const DOUBLE_CLICK_MS = 500;
const LATENCY_MS = Number(process.env.QUARTERDECK_LATENCY_MS ?? 0);

/** The real console, driven as a person would: by the words on the screen. */
export class Window {
  #lastClick;

  constructor(desktop) {
    this.desktop = desktop;
  }

  async start({ args = [], dark = false, env: extra } = {}) {
    const port = await freePort();
    const env = { TAURI_WEBVIEW_AUTOMATION: 'true', GTK_THEME: dark ? 'Adwaita:dark' : 'Adwaita', ...extra };
    this.server = await this.desktop.launch('WebKitWebDriver', [`--port=${port}`], env);
    const url = `http://127.0.0.1:${port}`;
    await until('WebKitWebDriver', async () => (await fetch(`${url}/status`)).ok);
    const capabilities = { 'webkitgtk:browserOptions': { binary: QUARTERDECK, args } };
    this.launchedAt = Date.now();
    this.driver = WebDriver.createSession(new Executor(new HttpClient(url)), capabilities);
    await this.driver.getSession();
    await this.driver.manage().setTimeouts({ script: 120_000 });
    await this.#until('the first screen', async () => (await this.texts('h1')).length);
    if (LATENCY_MS) await this.driver.executeScript(page.delayCalls, LATENCY_MS);
    return this;
  }

  /** The console's process id. */
  async pid() {
    return Number(await this.desktop.run('pgrep', ['-P', String(this.server.pid), '-x', 'quarterdeck']));
  }

  /** Kills the console, as a power cut would. */
  async stop() {
    const pid = await this.pid().catch(() => undefined);
    await this.server.stop();
    if (pid) await this.ended(pid);
  }

  async restart(options) {
    await this.stop();
    return this.start(options);
  }

  ended(pid) {
    // A process with no parent left may stay a zombie in a container, but it holds nothing by then.
    const threads = () => this.desktop.run('ps', ['-L', '-o', 'state=', '-p', String(pid)]).catch(() => '');
    return until('the console to end', async () => !/[^Z\s]/.test(await threads()));
  }

  async #until(what, look) {
    try {
      return await until(what, look);
    } catch (error) {
      await this.screenshot('failure').catch(() => {});
      const [shown] = await this.texts('body').catch(() => ['nothing']);
      throw new Error(`${error.message}. The window shows: ${shown}\n${this.server.stderr.slice(-1000)}`, {
        cause: error,
      });
    }
  }

  /** Waits until a control can be used and has stopped moving. */
  #ready(selector, name, suits = () => true) {
    let before;
    return this.#until(`"${name}" (${selector})`, async () => {
      const element = await this.driver.executeScript(page.find, selector, name);
      const point = element && (await this.driver.executeScript(page.aim, element));
      const now = point && `${await element.getId()} ${point.x} ${point.y}`;
      const steady = now && now === before;
      before = now;
      return steady && suits(point) && { element, point };
    });
  }

  /** Waits for a control, and then acts once. A failure of the action fails the test. */
  async #use(selector, name, act) {
    await act((await this.#ready(selector, name)).element);
  }

  /** Like `#use`, but it leaves a pause between two clicks on one spot, which would else be a double click. */
  async #point(selector, name, act = (element) => element.click()) {
    const last = this.#lastClick;
    const apart = ({ x, y }) =>
      !last || Date.now() - last.at > DOUBLE_CLICK_MS || Math.hypot(x - last.x, y - last.y) > 16;
    const { element, point } = await this.#ready(selector, name, apart);
    await act(element, point);
    this.#lastClick = { ...point, at: Date.now() };
  }

  async click(...names) {
    for (const name of names) await this.#point(CLICKABLE, name);
  }

  /** Clicks twice on one spot with the display's own pointer, whatever is there by the second click. */
  doubleClick(name, gapMs) {
    return this.#point(CLICKABLE, name, async (_, { x, y }) => {
      const [id] = await this.desktop.windows('Quarterdeck');
      const command = `mousemove --window ${id} ${x} ${y} click --repeat 2 --delay ${gapMs} 1`;
      await this.desktop.run('xdotool', command.split(' '));
    });
  }

  /** Clicks twice before the page can draw anything. */
  clickTwiceAtOnce(name) {
    return this.#use(CLICKABLE, name, (element) =>
      this.driver.executeScript('arguments[0].click(); arguments[0].click()', element),
    );
  }

  /** Holds a key down for long enough that the display repeats it. */
  hold(key) {
    return this.desktop.operate('Quarterdeck', ['keydown', key, 'sleep', '1.5', 'keyup', key]);
  }

  /** Selects the list row that contains this text. */
  row(text) {
    return this.#point('[role=option]', text);
  }

  async open(screen) {
    await this.#point('.nav-link', screen);
    await this.see(screen, 'h1');
  }

  async switchTo(ship) {
    await this.#point('.switcher', '');
    await this.click(ship);
  }

  /** Types into the fields with these labels, replacing what they hold. */
  async fill(fields) {
    for (const [label, text] of Object.entries(fields)) {
      await this.#use('input, textarea', label, async (element) => {
        if (await element.getProperty('value')) await element.sendKeys(Key.chord(Key.CONTROL, 'a'), Key.BACK_SPACE);
        // Nobody types an invite or a code: long text goes in at once, as a paste does.
        if (text.length > 60) await this.driver.executeScript(page.paste, element, text);
        else if (text) await element.sendKeys(text);
        assert.equal(await element.getProperty('value'), text);
      });
    }
  }

  /** Waits until the fields with these labels hold these values. */
  async holds(fields) {
    for (const [label, value] of Object.entries(fields)) {
      await this.#until(`"${value}" in ${label}`, async () => {
        const field = await this.driver.executeScript(page.find, 'input, textarea, select', label);
        return (await field.getProperty('value')) === value;
      });
    }
  }

  /** Hands a file to a file field, as its dialog would. */
  upload(label, path) {
    return this.#use('input[type=file]', label, (element) => element.sendKeys(path));
  }

  async choose(label, option) {
    const { element } = await this.#ready('select', label);
    const xpath = `option[contains(., "${option}")]`;
    const found = await this.#until(`"${option}" in ${label}`, async () => (await element.findElements({ xpath }))[0]);
    await found.click();
  }

  async drag(from, to) {
    await this.count(from, 1);
    const [origin, end] = await Promise.all([from, to].map((css) => this.driver.findElement({ css })));
    await this.driver.actions({ async: true }).move({ origin }).press().move({ origin: end }).release().perform();
  }

  press(key, modifier) {
    const actions = this.driver.actions({ async: true });
    return (modifier ? actions.keyDown(modifier).sendKeys(key).keyUp(modifier) : actions.sendKeys(key)).perform();
  }

  texts(selector) {
    return this.driver.executeScript(page.textOf, selector);
  }

  /** Waits for a text or pattern, and returns the whole text of the element that has it. */
  see(expected, selector = 'body') {
    const has = (text) => (expected instanceof RegExp ? expected.test(text) : text.includes(expected));
    return this.#until(`${expected} in ${selector}`, async () => (await this.texts(selector)).find(has));
  }

  gone(text, selector = 'body') {
    return this.#until(
      `${text} to leave ${selector}`,
      async () => !(await this.texts(selector)).some((shown) => shown.includes(text)),
    );
  }

  /** Waits until the selector matches exactly so many elements. */
  count(selector, expected) {
    return this.#until(`${expected} of ${selector}`, async () => (await this.texts(selector)).length === expected);
  }

  settled() {
    return this.#until('loading to end', () => this.driver.executeScript(page.settled));
  }

  async resize(width, height) {
    const [id] = await this.desktop.windows('Quarterdeck');
    await this.desktop.run('xdotool', ['windowsize', id, String(width), String(height)]);
    await this.#until('the new size', async () => (await this.driver.executeScript('return innerWidth')) === width);
  }

  /** What axe finds serious on the screen as it is, and anything that is cut off. */
  async faults() {
    await this.settled();
    if (!(await this.driver.executeScript('return Boolean(window.axe)'))) await this.driver.executeScript(axe.source);
    const cut = await this.driver.executeScript(page.overflowing);
    return [...(await this.driver.executeAsyncScript(page.seriousFaults)), ...cut.map((name) => `cut off: ${name}`)];
  }

  /** Saves a picture, when QUARTERDECK_SCREENSHOTS names a folder. */
  async screenshot(name) {
    const folder = process.env.QUARTERDECK_SCREENSHOTS;
    if (!folder) return;
    mkdirSync(folder, { recursive: true });
    await this.driver.executeAsyncScript(page.painted);
    writeFileSync(join(folder, `${name}.png`), await this.driver.takeScreenshot(), 'base64');
  }

  /** Fails on a serious fault. For dialogs and states that only one test reaches. */
  async audit(name) {
    const faults = await this.faults();
    await this.screenshot(name);
    assert.deepEqual(faults, [], name);
  }
}
