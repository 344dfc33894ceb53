import type { Peer } from '@/api/types';
import { CopyBlock } from '@/components/Copy';
import { Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { moment } from '@/lib/time';

/** The two signed statements of a peer that cannot both be true. */
export function Conflict({ name, conflict }: { name: string; conflict: NonNullable<Peer['conflict']> }) {
  return (
    <>
      <Notice tone="bad" title={`${name} signed two histories that disagree`}>
        {`Found ${moment(conflict.found_at)}. Either it runs from an old copy of its folder, or someone else holds its key. Ask its captain to recover the ship with its kit, which clears this. Until then its shares are held back. If you cannot reach the captain, block it.`}
      </Notice>
      <div className="columns wide">
        <Section title="What it signed first">
          <CopyBlock label="First statement" text={conflict.held} />
        </Section>
        <Section title="What contradicts that">
          <CopyBlock label="Second statement" text={conflict.offered} />
        </Section>
      </div>
    </>
  );
}
