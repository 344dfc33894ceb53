import { Globe, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { useAllObjects } from '@/api/all';
import { ApiError } from '@/api/errors';
import { Badge } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Line } from '@/components/Layout';
import { useDialog } from '@/context/navigation';
import { CaptainOnly } from '@/context/ship';

/** The objects that can run, as the options of a form. */
export function useObjectOptions() {
  const objects = useAllObjects().data ?? [];
  return objects.filter(({ status }) => status === 'approved').map(({ key }) => ({ value: key, label: key }));
}

/** A captain's button that opens the named dialog of the screen. */
export function Add({ dialog, blocked, children }: { dialog: string; blocked?: string | false; children: ReactNode }) {
  const { open } = useDialog();
  return (
    <CaptainOnly>
      <Button compact icon={Plus} blocked={blocked} onClick={() => open(dialog)}>
        {children}
      </Button>
    </CaptainOnly>
  );
}

interface ProtocolProps {
  name: string;
  enabled: boolean;
  /** What it is for while it is off, and what it serves while it is on. */
  note: string;
}

/** Whether a protocol is on, with the button for its `publish` dialog. */
export function Protocol({ name, enabled, note }: ProtocolProps) {
  const { open } = useDialog();
  return (
    <ul className="card rows">
      <Line icon={Globe} title={<strong>{name}</strong>} note={note}>
        <span className="fixed">{enabled ? <Badge tone="accent">On</Badge> : <Badge>Off</Badge>}</span>
        <CaptainOnly>
          <Button look={enabled ? undefined : 'primary'} onClick={() => open('publish')}>
            {enabled ? 'Change…' : 'Turn on…'}
          </Button>
        </CaptainOnly>
      </Line>
    </ul>
  );
}

/** A JWK that the user pasted, or why it is none. */
export function parseKey(member: string, text: string) {
  try {
    return JSON.parse(text) as { kty: string; crv: string; x: string; y?: string };
  } catch {
    throw ApiError.at(member, ' must be a JWK, as its owner publishes it.');
  }
}
