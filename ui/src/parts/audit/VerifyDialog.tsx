import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog } from '@/components/Dialog';
import { Input } from '@/components/Fields';
import { PathField } from '@/components/FileField';
import { useForm } from '@/lib/hooks';
import { optional } from '@/lib/text';
import { EvidenceVerdict, JoinVerdict } from './EvidenceVerdict';

/** Checks one evidence file, or two against each other. It uses no ship. */
export function VerifyDialog({ file = '', onClose }: { file?: string; onClose: () => void }) {
  const { values, set } = useForm({ file, other: '', ship: '', signers: '', witnesses: '' });
  const verify = useAction(async (api) => {
    const brought = {
      ship: optional(values.ship),
      signers: optional(values.signers),
      witnesses: optional(values.witnesses),
    };
    if (!values.other)
      return {
        reports: [await ok(api.POST('/console/audit/verify', { body: { file: values.file, brought } }))],
        joined: undefined,
      };
    const joined = await ok(api.POST('/console/audit/join', { body: { files: [values.file, values.other], brought } }));
    return { reports: joined.reports, joined };
  });
  // A finding is about what was in the fields, and goes when they change.
  const bind = (key: keyof typeof values) => ({
    value: values[key],
    onChange: (value: string) => {
      set({ [key]: value });
      verify.reset();
    },
  });
  const { reports = [], joined } = verify.data ?? {};
  return (
    <FormDialog
      wide
      title="Verify evidence"
      lead="This needs no ship or network. What you do not bring from elsewhere rests on the ship’s word."
      action={verify}
      submit="Verify"
      cancel="Done"
      blocked={!values.file && 'Choose a file first'}
      onClose={onClose}
    >
      <div className="columns">
        <PathField label="Evidence file" {...bind('file')} />
        <PathField label="A second, to hold against it" placeholder="This ship’s or a peer’s" {...bind('other')} />
      </div>
      <div className="columns">
        <PathField label="People’s keys" placeholder="An allowed-signers file" {...bind('signers')} />
        <PathField label="Witnesses’ keys" placeholder="A witness policy" {...bind('witnesses')} />
      </div>
      <Input label="Expected ship" placeholder="did:probos:…" {...bind('ship')} />
      {verify.data && (
        <div className="stack" ref={reveal}>
          {joined && <JoinVerdict joined={joined} />}
          {reports.map((report, place) => (
            <EvidenceVerdict key={place} report={report} />
          ))}
        </div>
      )}
    </FormDialog>
  );
}

/** In a small window the verdict would otherwise appear below the fold. */
function reveal(verdict: HTMLElement | null) {
  verdict?.scrollIntoView({ block: 'start' });
}
