// The shell's file of unsent decisions, which the next start reads.
import { keepUnsent, quitNow, resumeUnsent } from '@/api/shell';
import { toast } from '@/lib/toast';
import type { Order } from './decide';

let writing = Promise.resolve();
let next: (() => Order[]) | undefined;

async function write() {
  const orders = next?.().filter(({ left }) => left.length);
  next = undefined;
  // A share's text is never written outside its ship, where erasing would miss it.
  if (orders)
    await keepUnsent(JSON.stringify(orders, (name, value: unknown) => (name === 'preview' ? undefined : value)));
}

/** One write runs at a time, and asks for the orders only when its turn comes. */
export function keep(orders: () => Order[]) {
  next = orders;
  writing = writing
    .then(write)
    .catch((error: unknown) => toast(`Unsent decisions would not outlast a crash. ${String(error)}`, 'bad'));
}

/** Hands over what the last run kept, and has `beforeQuit` run when the console is asked to quit. */
export function resume(onKept: (orders: Order[]) => void, beforeQuit: () => Promise<void>) {
  async function quit() {
    await beforeQuit();
    await writing;
    await quitNow();
  }
  writing = resumeUnsent(() => void quit())
    .then((text) => onKept(JSON.parse(text ?? '[]') as Order[]))
    .catch((error: unknown) => toast(`The list of unsent decisions could not be read. ${String(error)}`, 'bad'));
}
