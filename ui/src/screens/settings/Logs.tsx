import { useGet } from '@/api/hooks';
import { CopyBlock } from '@/components/Copy';
import { Facts, Section } from '@/components/Layout';
import { Loaded } from '@/components/States';

export function Logs() {
  return (
    <Loaded from={useGet('/console/logs')}>
      {({ folder, text }) => (
        <>
          <Facts
            of={{
              Folder: folder,
              Covers: 'The ships that this console runs. Logs hold no secrets and no belief’s text.',
            }}
          />
          <Section title="Latest lines, newest first">
            <CopyBlock
              label="Log"
              text={text.trimEnd().split('\n').reverse().join('\n') || 'Nothing has been logged.'}
            />
          </Section>
        </>
      )}
    </Loaded>
  );
}
