import { Award, Download } from 'lucide-react';
import { announceSaved, useAction } from '@/api/hooks';
import { saveText } from '@/api/shell';
import { Button } from '@/components/Button';
import { Id, RawJson } from '@/components/Copy';
import { Facts } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { inline, readable, record, words } from '@/components/readable';
import { fileName, pretty } from '@/lib/text';
import './certificate.css';

/** A Verifiable Credential as a card. It shows what the certificate claims, and checks nothing. */
export function Certificate({ credential }: { credential: unknown }) {
  const { type, issuer, validFrom, credentialSubject, proof } = record(credential);
  const title = words(String([type].flat().at(-1)));
  const { id, name, assignmentHistory, ...claims } = record(credentialSubject);
  const ships = [assignmentHistory ?? []].flat().map((assignment) => inline(record(assignment).ship_name));
  const key = record(proof).verificationMethod;
  const save = useAction(() => saveText(`${fileName(title)}.json`, pretty(credential)), {
    onDone: announceSaved,
    toastErrors: true,
  });

  return (
    <div className="card certificate">
      <div className="row">
        <Award />
        <strong className="grow">
          <Plain>{title}</Plain>
        </strong>
        <Button look="quiet" compact icon={Download} label="Save the certificate" onClick={() => save.mutate()} />
        <RawJson title={title} value={credential} />
      </div>
      <Facts
        bare
        of={{
          Name: readable(name),
          ...Object.fromEntries(Object.entries(claims).map(([claim, value]) => [words(claim), readable(value)])),
          'Has served on': ships.join(', then '),
          Identity: readable(id),
          'Issued by': issuer !== id && readable(issuer),
          Issued: readable(validFrom),
          'Signed with': typeof key === 'string' && <Id value={key} />,
        }}
      />
    </div>
  );
}
