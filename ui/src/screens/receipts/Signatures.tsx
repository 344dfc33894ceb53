import { KeyRound, MessageSquare, TriangleAlert } from 'lucide-react';
import type { Receipt } from '@/api/types';
import { Line, Section } from '@/components/Layout';
import { count, dotted } from '@/lib/text';
import { deciders, signatureOf } from '@/parts/shares/signatures';

/** For each person who decided: whether their own key says so, or only the ship. */
export function Signatures({ receipt }: { receipt: Receipt }) {
  const names = deciders(receipt);
  if (!names.length) return null;
  return (
    <Section title="On whose word">
      <ul className="card rows">
        {names.map((name) => {
          const signature = signatureOf(receipt, name);
          if (!signature) {
            const note = 'They had no key of their own, so anyone with their token could have.';
            return (
              <Line
                key={name}
                icon={MessageSquare}
                title={`Only the ship says that ${name} decided this`}
                note={note}
              />
            );
          }
          const { shown } = JSON.parse(signature.signed.statement) as { shown: number };
          return (
            <Line
              key={name}
              icon={signature.after_reset ? TriangleAlert : KeyRound}
              tone={signature.after_reset ? 'warn' : 'good'}
              title={
                signature.after_reset ? `Signed by a key made for ${name} after a reset` : `Signed by ${name}’s own key`
              }
              note={dotted(
                signature.fingerprint,
                signature.after_reset && 'Their first key did not sign it',
                shown
                  ? `Their console had loaded and checked ${count(shown, 'item')}`
                  : 'Decided without opening the items',
              )}
            />
          );
        })}
      </ul>
    </Section>
  );
}
