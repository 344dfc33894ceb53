import { KeyRound } from 'lucide-react';
import { useState } from 'react';
import { ok } from '@/api/client';
import { useAction, useGet, useList } from '@/api/hooks';
import { Ago } from '@/components/Ago';
import { Button } from '@/components/Button';
import { Confirm } from '@/components/Confirm';
import { Id } from '@/components/Copy';
import { Dialog, FormDialog, Opener } from '@/components/Dialog';
import { Detail, Line, Link, Section } from '@/components/Layout';
import { Loaded, Notice } from '@/components/States';
import { CaptainOnly, useShip } from '@/context/ship';
import { dotted, sentence } from '@/lib/text';
import { date } from '@/lib/time';
import { Connect } from '@/parts/agents/Connect';
import { TokenSheet } from '@/parts/agents/TokenSheet';
import { Certificate } from '@/parts/ledger/Certificate';
import { CameAgain, lostShares } from '@/parts/restore/CameAgain';
import { ServiceRecord } from './ServiceRecord';

export function AgentDetail({ name }: { name: string }) {
  const { captain } = useShip();
  return (
    <Loaded from={useGet('/v1/agents/{name}', { path: { name } })}>
      {(agent) => (
        <Detail
          title={name}
          lead={dotted(sentence(agent.status), `born ${date(agent.born_at)}`)}
          actions={<Id value={agent.did} />}
          footer={captain && agent.status === 'active' && <Retire name={name} />}
        >
          {agent.certificate_void && <VoidCertificate name={name} />}
          <ServiceRecord agent={agent} />
          {captain && agent.status === 'active' && (
            <>
              <Token name={name} held={agent.has_token} />
              <Connect token="YOUR_TOKEN" />
            </>
          )}
          {captain && <Notices name={name} />}
          <Section title="Certificates">
            <div className="stack tight">
              {[agent.certificate, ...agent.transfer_certificates].map((credential, order) => (
                <Certificate key={order} credential={credential} />
              ))}
            </div>
          </Section>
        </Detail>
      )}
    </Loaded>
  );
}

function Retire({ name }: { name: string }) {
  return (
    <Confirm
      compact={false}
      verb="Retire"
      title={`Retire ${name}?`}
      effect="Its token and objects go, and peers no longer list it. Shares that wait for it are rejected, and its unsent ones are cancelled. Its beliefs stay, and a captain can still retract them. This cannot be undone."
      call={(api) => api.POST('/v1/agents/{name}/retire', { params: { path: { name } } })}
    />
  );
}

function VoidCertificate({ name }: { name: string }) {
  const reissue = useAction((api) => ok(api.POST('/v1/agents/{name}/certificate', { params: { path: { name } } })), {
    toastErrors: true,
  });
  return (
    <Notice
      tone="warn"
      action={
        <CaptainOnly>
          <Button compact busy={reissue.isPending} onClick={() => reissue.mutate()}>
            Issue again
          </Button>
        </CaptainOnly>
      }
    >
      Its certificate is void, because the key that signed it was compromised.
    </Notice>
  );
}

function Token({ name, held }: { name: string; held: boolean }) {
  return (
    <Section title="Token">
      <ul className="card rows">
        <Line
          icon={KeyRound}
          title={held ? 'One token is in use' : 'No token'}
          note={held ? 'It acts as this agent and nothing more.' : 'No program can act as this agent.'}
        >
          {held && (
            <Opener compact dialog={(close) => <RevokeToken name={name} onClose={close} />}>
              Revoke
            </Opener>
          )}
          <Opener compact dialog={(close) => <NewToken name={name} first={!held} onClose={close} />}>
            New token
          </Opener>
        </Line>
      </ul>
    </Section>
  );
}

function NewToken({ name, first, onClose }: { name: string; first: boolean; onClose: () => void }) {
  const report = useGet('/v1/ship/restore').data;
  const renew = useAction((api) => ok(api.POST('/v1/agents/{name}/token', { params: { path: { name } } })));
  return renew.data ? (
    <Dialog wide title={`New token for ${name}`} onClose={onClose}>
      <TokenSheet token={renew.data.token} />
    </Dialog>
  ) : (
    <FormDialog title={`Make a new token for ${name}?`} action={renew} submit="Make token" onClose={onClose}>
      <p>Any earlier token stops working at once, so the program that uses it needs the new one.</p>
      {first && report && lostShares(report) > 0 && (
        <Notice tone="warn" action={<CameAgain report={report} />}>
          The agent will read what the restore brought back. Repeat your recalls and erasures first.
        </Notice>
      )}
    </FormDialog>
  );
}

function RevokeToken({ name, onClose }: { name: string; onClose: () => void }) {
  const revoke = useAction((api) => ok(api.DELETE('/v1/agents/{name}/token', { params: { path: { name } } })), {
    onDone: onClose,
  });
  return (
    <FormDialog title={`Revoke the token of ${name}?`} action={revoke} submit="Revoke" danger onClose={onClose}>
      The program that uses it is locked out at once. The agent keeps its beliefs and still receives shares, until you
      retire it.
    </FormDialog>
  );
}

function Notices({ name }: { name: string }) {
  const [shown, setShown] = useState(5);
  const feed = useList('/v1/feed', (page) => page.entries, { query: { agent: name, newest: true, limit: shown + 1 } });
  return (
    <Section title="Notices">
      <Loaded from={feed}>
        {(entries) => (
          <ul className="card rows">
            {entries.slice(0, shown).map((entry) => (
              <Line key={entry.cursor} title={entry.message} note={entry.preview}>
                <Ago time={entry.time} />
              </Line>
            ))}
            {entries.length > shown && (
              <Line title={<Link onClick={() => setShown(Math.min(shown + 50, 999))}>Show earlier notices</Link>} />
            )}
            {!entries.length && (
              <Line
                title="No notices yet"
                note="The agent is told here when a share for it is accepted, and what became of its own."
              />
            )}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}
