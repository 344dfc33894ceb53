import { ok } from '@/api/client';
import { useAction, useRead } from '@/api/hooks';
import { CopyBlock } from '@/components/Copy';
import { Dialog } from '@/components/Dialog';
import { FileField, readText } from '@/components/FileField';
import { Loaded, Notice, Problem } from '@/components/States';
import { pretty } from '@/lib/text';
import { Checks } from '@/parts/audit/Checks';
import { Certificate } from '@/parts/ledger/Certificate';

export function DidDocument({ peer, onClose }: { peer: string | undefined; onClose: () => void }) {
  const document = useRead(['did document', peer], (api) =>
    peer ? api.GET('/v1/peers/{did}/did.json', { params: { path: { did: peer } } }) : api.GET('/v1/ship/did.json'),
  );
  return (
    <Dialog
      wide
      title="DID document"
      lead="The public keys that other programs need to check this ship’s certificates."
      onClose={onClose}
    >
      <Loaded from={document}>{(value) => <CopyBlock label="DID document" text={pretty(value)} />}</Loaded>
    </Dialog>
  );
}

export function CheckCertificate({ onClose }: { onClose: () => void }) {
  const check = useAction(async (api, file: File) =>
    ok(api.POST('/v1/certificates/verify', { body: { certificate: await readText(file) } })),
  );
  const verdict = check.data;
  return (
    <Dialog
      wide
      title="Check a certificate"
      lead="It is checked against its issuer’s key history and ledger."
      onClose={onClose}
    >
      <FileField label="Certificate file" value={check.variables} onChange={(file) => check.mutate(file)} />
      <Problem error={check.error} />
      {verdict && (
        <>
          <Notice tone={verdict.valid ? 'good' : 'bad'}>
            {verdict.valid ? `${verdict.issuer_name} signed this certificate.` : 'This certificate does not verify.'}
          </Notice>
          <Checks checks={verdict.checks} />
          <Certificate credential={verdict.certificate} />
        </>
      )}
    </Dialog>
  );
}
