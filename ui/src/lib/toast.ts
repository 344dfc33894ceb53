// Below the component that shows them, so that any layer can raise one.

export interface ToastMessage {
  id: number;
  text: string;
  tone: 'good' | 'bad';
  /** A shortcut only: the toast goes by itself, so there must be another way to do the same. */
  action?: { label: string; run: () => void };
}

let lastId = 0;
let show: ((message: ToastMessage) => void) | undefined;

export function toast(text: string, tone: ToastMessage['tone'] = 'good', action?: ToastMessage['action']) {
  show?.({ id: ++lastId, text, tone, action });
}

export function onToast(listener: typeof show) {
  show = listener;
}
