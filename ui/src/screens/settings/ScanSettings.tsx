import { ok } from '@/api/client';
import { ApiError } from '@/api/errors';
import { useAction, useGet } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { Checkboxes, TextArea } from '@/components/Fields';
import { Fold } from '@/components/Fold';
import { SaveForm } from '@/components/SaveForm';
import { Loaded, Notice } from '@/components/States';
import { usePageEditor } from '@/components/useEditor';
import { toast } from '@/lib/toast';
import { PASSABLE_KINDS } from '@/parts/policies/kindOptions';

const LABELS = { words: 'Watched words', patterns: 'Watched patterns', calls_may_carry: 'Calls may carry' };
const LISTS = ['words', 'patterns'] as const;
const CARRIABLE = PASSABLE_KINDS.filter(({ value }) => value !== 'other_ship');

type Lists = Record<(typeof LISTS)[number], string[]>;

const filled = (lines: string[]) => lines.filter((line) => line.trim());

/** The ship names a faulty entry by its place in the list. A person looks for its line. */
function byLine(error: unknown, lists: Lists): unknown {
  if (!(error instanceof ApiError)) return error;
  for (const list of LISTS) {
    for (const [place, entry] of filled(lists[list]).entries()) {
      const fault = error.forField(`${list}[${place}]`, `Line ${lists[list].indexOf(entry) + 1}`);
      if (fault) return ApiError.at(list, `: ${fault}`);
    }
  }
  return error;
}

export function ScanSettings() {
  return <Loaded from={useGet('/v1/settings/scan')}>{(scan) => <ScanForm scan={scan} />}</Loaded>;
}

function ScanForm({ scan }: { scan: Reply<'/v1/settings/scan'> }) {
  const { version: storedVersion, ...stored } = scan;
  // Held as lines and not as text, so that two people's additions merge.
  const editor = usePageEditor('scan', stored, storedVersion, LABELS);
  const { values, set, bind, version } = editor;
  const body = { ...values, words: filled(values.words), patterns: filled(values.patterns), version };
  const save = useAction(
    (api) =>
      ok(api.PUT('/v1/settings/scan', { body })).catch((error: unknown) => {
        throw byLine(error, values);
      }),
    {
      onDone: () => {
        editor.drop();
        toast('Scan settings saved');
      },
    },
  );
  const lines = (list: keyof Lists) => ({
    label: LABELS[list],
    member: list,
    value: values[list].join('\n'),
    onChange: (text: string) => set({ [list]: text ? text.split('\n') : [] }),
  });
  const carried = values.calls_may_carry.length;

  return (
    <SaveForm action={save} editor={editor}>
      <Notice>
        All that leaves is scanned for keys, passwords, tokens, card numbers, IBANs and what you list here. The scan is
        a net for accidents, and will not stop an agent that disguises a secret.
      </Notice>
      <TextArea
        rows={4}
        placeholder="Project Halyard"
        hint="A word or phrase on each line, found whole and in any case. A share that has one is held for a person."
        {...lines('words')}
      />
      <TextArea mono placeholder="CASE-[0-9]{6}" hint="A regular expression on each line." {...lines('patterns')} />
      <Fold title={carried ? `Exceptions for calls (${carried})` : 'Exceptions for calls'} inUse={carried > 0}>
        <Notice tone={carried ? 'warn' : undefined}>
          Intents, OIP and A2A calls and objects’ results cannot wait for a person, so a finding refuses them. What you
          tick here leaves in them unseen. This ship’s own secrets never leave.
        </Notice>
        <Checkboxes label={LABELS.calls_may_carry} options={CARRIABLE} {...bind('calls_may_carry')} />
      </Fold>
    </SaveForm>
  );
}
