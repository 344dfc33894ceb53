import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { CopyBlock } from '@/components/Copy';
import { Dialog, FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { Notice } from '@/components/States';

export function AlertUrlDialog({ onClose }: { onClose: () => void }) {
  const [url, setUrl] = useState('');
  const save = useAction((api) => ok(api.PUT('/v1/settings/alerts', { body: { url } })));
  const secret = save.data?.secret;
  if (secret) {
    return (
      <Dialog title="Alerts are on" lead="Each is signed with this secret, as Standard Webhooks." onClose={onClose}>
        <CopyBlock label="Signing secret" text={secret} />
        <Notice>It is shown only now. A chat tool does not need it; a receiver of your own should check it.</Notice>
      </Dialog>
    );
  }
  return (
    <FormDialog
      title="Send alerts"
      action={save}
      submit="Save"
      blocked={!url.trim() && 'Give a URL first'}
      onClose={onClose}
    >
      <Input
        label="Webhook URL"
        member="url"
        placeholder="https://chat.example/hooks/…"
        hint="Such as a chat tool’s incoming webhook. Other crew see only its host. Each URL gets a new signing secret."
        value={url}
        onChange={setUrl}
      />
    </FormDialog>
  );
}
