// Functions that run inside the page. Each is sent as source text, so it can use nothing from outside itself.
/* global document, window */

/** The last match in the topmost dialog, menu or page that is named `name`, or failing that whose text contains it. */
export function find(selector, name) {
  const scope = [...document.querySelectorAll('[role=dialog], [role=menu]')].at(-1) ?? document.body;
  const nameOf = (element) =>
    (element.getAttribute('aria-label') ?? (element.labels?.[0] ?? element).innerText).replace(/\s+/g, ' ').trim();
  const all = [...scope.querySelectorAll(selector)];
  return all.findLast((element) => nameOf(element) === name) ?? all.find((element) => nameOf(element).includes(name));
}

/** Where to click the element, once it is enabled, up to date and not covered. */
export function aim(element) {
  if (element.closest('[aria-disabled=true], [aria-busy=true]')) return undefined;
  const target = element.type === 'file' ? element.closest('label') : element;
  target.scrollIntoView({ block: 'nearest' });
  const [{ left, top, width, height }] = target.getClientRects();
  const [x, y] = [Math.round(left + width / 2), Math.round(top + height / 2)];
  return target.contains(document.elementFromPoint(x, y)) && { x, y };
}

/** The buttons that lie under a toast. */
export function underToasts() {
  const boxes = [...document.querySelectorAll('.toast')].map((toast) => toast.getBoundingClientRect());
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const scope = document.querySelector('[role=dialog]') ?? document.body;
  return [...scope.querySelectorAll('button')]
    .filter((button) => boxes.some((box) => meet(box, button.getBoundingClientRect())))
    .map((button) => button.getAttribute('aria-label') ?? button.innerText);
}

export function textOf(selector) {
  return [...document.querySelectorAll(selector)].map((element) => element.innerText.replace(/\s+/g, ' ').trim());
}

export function settled() {
  return document.fonts.status === 'loaded' && !document.querySelector('[aria-busy=true], .spin');
}

/** Anything that scrolls sideways has been cut off. */
export function overflowing() {
  return [...document.querySelectorAll('.body, .pane, .virtual, .sidebar, .dialog, main')]
    .filter((element) => element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.className || element.tagName);
}

export function seriousFaults(done) {
  window.axe.run({ resultTypes: ['violations'] }).then(
    ({ violations }) =>
      done(
        violations
          .filter(({ impact }) => impact === 'serious' || impact === 'critical')
          .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 160)} ${node.failureSummary}`)),
      ),
    (error) => done([`axe failed: ${error}`]),
  );
}

export function painted(done) {
  const frames = (left) => (left ? window.requestAnimationFrame(() => frames(left - 1)) : done());
  frames(3);
}

export function paste(field, text) {
  field.focus();
  document.execCommand('insertText', false, text);
}

/** For a control that takes no typed text, such as a date picker. The prototype's setter is the one that React hears. */
export function setValue(selector, value) {
  const field = document.querySelector(selector);
  Object.getOwnPropertyDescriptor(window.HTMLInputElement.prototype, 'value').set.call(field, value);
  field.dispatchEvent(new Event('input', { bubbles: true }));
}

/** Makes files slow to read, as on a network drive, until `window.releaseFiles` is called. */
export function holdFiles() {
  const held = new Promise((release) => (window.releaseFiles = release));
  const read = Blob.prototype.arrayBuffer;
  Blob.prototype.arrayBuffer = function () {
    return held.then(() => read.call(this));
  };
}

/** Holds back the first reply for `path`. `window.held` has the paths called since, and `release` once it is held. */
export function holdReply(path) {
  const send = window.fetch;
  const held = (window.held = { paths: [] });
  window.fetch = async (url, request) => {
    const called = /"path":"([^"?]*)/.exec(request?.body)?.[1];
    const wanted = called === path && !held.paths.includes(path);
    held.paths.push(called);
    const reply = await send(url, request);
    if (wanted) await new Promise((release) => (held.release = release));
    return reply;
  };
}

/** Lets `passing` calls whose path ends in `ending` through, and holds the rest until `window.releaseCalls` is called. */
export function holdCalls(ending, passing) {
  const send = window.fetch;
  const held = new Promise((release) => (window.releaseCalls = release));
  window.fetch = async (url, request) => {
    if (/"path":"([^"?]*)/.exec(request?.body)?.[1].endsWith(ending) && passing-- <= 0) await held;
    return send(url, request);
  };
}

/** Makes each call to the shell late by a random time, as calls to a distant or busy ship are. */
export function delayCalls(mostMs) {
  const send = window.fetch;
  const delay = () => new Promise((resume) => setTimeout(resume, Math.random() ** 2 * mostMs));
  window.fetch = async (...request) => {
    await delay();
    const reply = await send(...request);
    await delay();
    return reply;
  };
}
