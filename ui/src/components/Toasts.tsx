import { CircleAlert, CircleCheck } from 'lucide-react';
import { Toast } from 'radix-ui';
import { useEffect, useState } from 'react';
import { onToast, type ToastMessage } from '@/lib/toast';
import { Plain } from './Plain';

export function Toasts() {
  const [messages, setMessages] = useState<ToastMessage[]>([]);
  useEffect(() => {
    // A new message replaces the last confirmation, but never another failure.
    onToast((message) =>
      setMessages((old) => [...old.filter(({ tone, text }) => tone === 'bad' && text !== message.text), message]),
    );
  }, []);

  return (
    <Toast.Provider>
      {messages.map(({ id, text, tone, action }) => (
        <Toast.Root
          key={id}
          className="toast row"
          duration={tone === 'bad' || action ? 9000 : 3000}
          onOpenChange={() => setMessages((old) => old.filter((message) => message.id !== id))}
        >
          {tone === 'bad' ? <CircleAlert className="bad" /> : <CircleCheck className="good" />}
          <Toast.Description>
            <Plain>{text}</Plain>
          </Toast.Description>
          {action && (
            <Toast.Close className="button compact" onClick={action.run}>
              {action.label}
            </Toast.Close>
          )}
        </Toast.Root>
      ))}
      <Toast.Viewport className="toasts" />
    </Toast.Provider>
  );
}
