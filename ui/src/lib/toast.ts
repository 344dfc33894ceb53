// Below the component that shows them, so that any layer can raise one.

export interface ToastMessage {
  id: number;
  text: string;
  tone: 'good' | 'bad';
}

let lastId = 0;
let show: ((message: ToastMessage) => void) | undefined;

export function toast(text: string, tone: ToastMessage['tone'] = 'good') {
  show?.({ id: ++lastId, text, tone });
}

export function onToast(listener: typeof show) {
  show = listener;
}
