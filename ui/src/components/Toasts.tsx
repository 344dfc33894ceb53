import { CircleAlert, CircleCheck } from 'lucide-react';
import { Toast } from 'radix-ui';
import { useEffect, useState } from 'react';
import { Plain } from './Plain';

interface Message {
  id: number;
  text: string;
  tone: 'good' | 'bad';
}

let lastId = 0;
let show: ((message: Message) => void) | undefined;

export function toast(text: string, tone: Message['tone'] = 'good') {
  show?.({ id: ++lastId, text, tone });
}

export function Toasts() {
  const [messages, setMessages] = useState<Message[]>([]);
  useEffect(() => {
    // A new message replaces the last confirmation, but never another failure.
    show = (message) =>
      setMessages((old) => [...old.filter(({ tone, text }) => tone === 'bad' && text !== message.text), message]);
  }, []);

  return (
    <Toast.Provider>
      {messages.map(({ id, text, tone }) => (
        <Toast.Root
          key={id}
          className="toast row"
          duration={tone === 'bad' ? 9000 : 3000}
          onOpenChange={() => setMessages((old) => old.filter((message) => message.id !== id))}
        >
          {tone === 'bad' ? <CircleAlert className="bad" /> : <CircleCheck className="good" />}
          <Toast.Description>
            <Plain>{text}</Plain>
          </Toast.Description>
        </Toast.Root>
      ))}
      <Toast.Viewport className="toasts" />
    </Toast.Provider>
  );
}
