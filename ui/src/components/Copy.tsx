import { ArrowUpRight, Braces, Copy } from 'lucide-react';
import { pretty, shorten, visible } from '@/lib/text';
import { toast } from '@/lib/toast';
import { Button, Tip } from './Button';
import { Dialog, Opener } from './Dialog';
import { Plain } from './Plain';

function copy(text: string) {
  navigator.clipboard.writeText(text).then(
    () => toast('Copied'),
    () => toast('The clipboard refused the text. Select it and copy it by hand.', 'bad'),
  );
}

/** An id or hash: shortened, copied on click, and linked to its record where it has one. */
export function Id({ value, onOpen }: { value: string; onOpen?: () => void }) {
  const short = visible(shorten(value));
  return (
    <span className="id">
      <Tip text={`Copy ${visible(value)}`}>
        <button type="button" className="mono" onClick={() => copy(value)}>
          {short}
        </button>
      </Tip>
      {onOpen && (
        <button type="button" aria-label={`Open ${short}`} onClick={onOpen}>
          <ArrowUpRight />
        </button>
      )}
    </span>
  );
}

export function CopyBlock({ label, text }: { label: string; text: string }) {
  return (
    <div className="code">
      <pre tabIndex={0} role="group" aria-label={label}>
        <Plain>{text}</Plain>
      </pre>
      <Button look="quiet" compact icon={Copy} label={`Copy: ${label}`} onClick={() => copy(text)} />
    </div>
  );
}

export function RawJson({ title, value }: { title: string; value: unknown }) {
  return (
    <Opener
      look="quiet"
      compact
      icon={Braces}
      label="Show raw JSON"
      dialog={(close) => (
        <Dialog wide title={title} onClose={close}>
          <CopyBlock label="Raw JSON" text={pretty(value)} />
        </Dialog>
      )}
    />
  );
}
