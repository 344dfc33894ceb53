// One gesture does one thing, whatever has come under the pointer or lost the focus since it began.

/** The longest gap within a double click, by the default of the common desktops. */
export const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PX = 8;
/** A longer gap between two letters ends a run of typing. */
const TYPING_GAP_MS = 1000;

const SHORTCUTS = ['j', 'k', 'x', 'a', 'r', 'u', 'Escape'] as const;
export type Shortcut = (typeof SHORTCUTS)[number];
export const isShortcut = (key: string): key is Shortcut => SHORTCUTS.some((shortcut) => shortcut === key);

const isField = (target: EventTarget | null) =>
  target instanceof Element && target.matches('input:not([type=checkbox], [type=radio]), textarea, select');

let lastPress: MouseEvent | undefined;
let secondClick = false;
/** The person is in a field until they leave it themselves, even if the field is gone. */
let inField = false;
let lastLetterAt = -Infinity;
const typed = new WeakSet<KeyboardEvent>();

/** Whether this key was meant as text, or to leave a field. */
export const isTyped = (event: KeyboardEvent) => typed.has(event);

function swallow(event: Event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function onPress(press: MouseEvent) {
  secondClick =
    lastPress !== undefined &&
    press.timeStamp - lastPress.timeStamp < DOUBLE_CLICK_MS &&
    Math.hypot(press.clientX - lastPress.clientX, press.clientY - lastPress.clientY) < DOUBLE_CLICK_PX;
  lastPress = press;
  inField = isField(press.target);
  lastLetterAt = -Infinity;
}

function onClick(click: MouseEvent) {
  // A click that a key or assistive technology made has no count.
  if (secondClick && click.detail > 0) swallow(click);
}

function onKey(event: KeyboardEvent) {
  const { key, target } = event;
  const writes = (key === ' ' && isField(target)) || (key === 'Enter' && target instanceof HTMLTextAreaElement);
  if (event.repeat && ['Enter', ' ', 'Escape'].includes(key) && !writes) {
    swallow(event);
    return;
  }
  inField ||= isField(target);
  const letter = key.length === 1 && !event.ctrlKey && !event.metaKey && !event.altKey;
  // A letter that is no shortcut shows that the person believes that they are in a field.
  const inRun = letter && (event.timeStamp - lastLetterAt < TYPING_GAP_MS || !(isShortcut(key) || key === ' '));
  if (inRun) lastLetterAt = event.timeStamp;
  if (inField || inRun) typed.add(event);
  // The space between two words would press the button, or mark the row, that has the focus.
  if (inRun && key === ' ' && !writes) swallow(event);
  if (['Enter', 'Escape', 'Tab'].includes(key)) {
    inField = false;
    lastLetterAt = -Infinity;
  }
}

/** Makes a double click one click and a held Enter, Space or Esc one press, and notes which keys are typed. */
export function watchGestures() {
  window.addEventListener('mousedown', onPress, true);
  window.addEventListener('click', onClick, true);
  window.addEventListener('keydown', onKey, true);
}
