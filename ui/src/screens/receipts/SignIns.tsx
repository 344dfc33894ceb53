import { ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { useList } from '@/api/hooks';
import type { Reply } from '@/api/types';
import { RawJson } from '@/components/Copy';
import { Checkbox } from '@/components/Fields';
import { Detail, Facts, Line, Section } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { Empty } from '@/components/States';
import { useKept } from '@/components/useKept';
import { VirtualList } from '@/components/VirtualList';
import { useSelection } from '@/context/navigation';
import { count, dotted, sentence } from '@/lib/text';
import { clock, dayName, moment, ZONE } from '@/lib/time';
import { Frame } from './Frame';

type SignIn = Reply<'/v1/audit/sign-ins'>['sign_ins'][number];

const FAULTS: Record<SignIn['why'], string> = {
  no_token: 'No token',
  unknown_token: 'Unknown token',
  revoked_token: 'Revoked token',
  folder_token: 'The folder’s token, from afar',
  role: 'Not allowed for the role',
  crew_code: 'Crew code that does not work',
};

export function SignIns({ tabs }: { tabs: ReactNode }) {
  const [named, setNamed] = useKept<boolean>('named sign-ins', false);
  const list = useList('/v1/audit/sign-ins', (page) => page.sign_ins, { query: { named } });
  const selection = useSelection(list, ({ id }) => id);
  const selected = list.data?.find(({ id }) => id === selection.selected);
  const tools = (
    <div className="row">
      <div className="grow">
        <Checkbox label="Only those with a name" value={named} onChange={setNamed} />
      </div>
      <span className="small fixed">Times in {ZONE}</span>
    </div>
  );
  return (
    <Frame tabs={tabs} tools={tools} detail={selected && <SignInDetail signIn={selected} />}>
      <VirtualList
        label="Refused sign-ins"
        rowHeight={62}
        {...selection}
        heading={({ first_at }) => sentence(dayName(first_at))}
        empty={
          <Empty
            icon={ShieldCheck}
            title={named ? 'None with a name' : 'No refused sign-ins'}
            text="Calls with a missing, unknown or revoked token are listed here, and calls that a role may not make."
          />
        }
      >
        {(signIn) => (
          <>
            <div className="clip">
              <Plain>{signIn.name ?? 'Someone unknown'}</Plain>
            </div>
            <div className="row small">
              <span className="grow clip">{dotted(FAULTS[signIn.why], count(signIn.count, 'call'))}</span>
              <span className="fixed">{clock(signIn.first_at)}</span>
            </div>
          </>
        )}
      </VirtualList>
    </Frame>
  );
}

function SignInDetail({ signIn }: { signIn: SignIn }) {
  const isOne = signIn.count === 1;
  return (
    <Detail title={signIn.summary} actions={<RawJson title="Refused sign-in" value={signIn} />}>
      <Facts
        of={{
          'Token of': signIn.name && dotted(signIn.name, signIn.role),
          [isOne ? 'When' : 'First']: moment(signIn.first_at),
          Last: !isOne && moment(signIn.last_at),
          'Came by': signIn.from_afar ? 'The crew listener' : 'The ship’s own machine',
        }}
      />
      <Section title={isOne ? 'What was called' : 'What was called first'}>
        <ul className="card rows">
          {signIn.routes.map((route) => (
            <Line key={route} title={<span className="mono">{route}</span>} />
          ))}
        </ul>
      </Section>
    </Detail>
  );
}
