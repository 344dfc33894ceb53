import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { Notice } from '@/components/States';
import { KitWords, lacksKit } from '@/parts/keys/KitWords';

export function TestKit({ onClose }: { onClose: () => void }) {
  const [words, setWords] = useState('');
  const test = useAction((api) => ok(api.POST('/v1/keys/test', { body: { words } })));
  function change(next: string) {
    setWords(next);
    test.reset();
  }
  return (
    <FormDialog
      title="Test my kit"
      lead="Checks that your copy would recover this ship. Nothing changes."
      action={test}
      submit="Test"
      cancel="Done"
      blocked={lacksKit(words)}
      onClose={onClose}
    >
      <KitWords value={words} onChange={change} />
      {test.data && <Notice tone={test.data.valid ? 'good' : 'bad'}>{test.data.message}</Notice>}
    </FormDialog>
  );
}
