import { CircleArrowUp, Ship, TriangleAlert } from 'lucide-react';
import type { ComponentProps } from 'react';
import { useGet } from '@/api/hooks';
import type { Delivery } from '@/api/types';
import { Badge } from '@/components/Badge';
import { RawJson } from '@/components/Copy';
import { Line, Section } from '@/components/Layout';
import { Loaded } from '@/components/States';
import { dotted } from '@/lib/text';
import { moment } from '@/lib/time';

type Look = ComponentProps<typeof Badge>;

const PROGRESS: Record<Delivery['status'], Look> = {
  confirmed: { tone: 'good', children: 'Confirmed' },
  waiting: { tone: 'warn', children: 'Waiting' },
  needs_upgrade: { tone: 'warn', icon: CircleArrowUp, children: 'Needs an upgrade' },
  refused: { tone: 'bad', children: 'Refused' },
};

const ANSWERS: Record<NonNullable<Delivery['erasure']>, Look> = {
  asked: { tone: 'warn', children: 'Its captain decides' },
  kept: { tone: 'warn', icon: TriangleAlert, children: 'Kept the text' },
  erased: { tone: 'good', children: 'Erased the text' },
};

/** A line for each ship that is told of a withdrawal. */
export function DeliveryLines({ deliveries }: { deliveries: Delivery[] }) {
  return deliveries.map(({ peer_did, peer_name, status, why, answered_at, erasure, answers }) => (
    <Line key={peer_did} icon={Ship} title={peer_name} note={dotted(answered_at && moment(answered_at), why)}>
      <span className="row fixed">
        <Badge {...PROGRESS[status]} />
        {erasure && status === 'confirmed' && <Badge {...ANSWERS[erasure]} />}
        {answers.length > 0 && <RawJson title={`What ${peer_name} signed`} value={answers} />}
      </span>
    </Line>
  ));
}

export function Deliveries({ deliveries }: { deliveries: Delivery[] }) {
  return (
    <Section title="Ships that we tell">
      <ul className="card rows">
        <DeliveryLines deliveries={deliveries} />
        {!deliveries.length && <Line title="No other ship needs to hear of it from us" />}
      </ul>
    </Section>
  );
}

/** For the result of a dialog, where the confirmations come in as it is read. */
export function LiveDeliveries({ id }: { id: string }) {
  return (
    <Loaded from={useGet('/v1/withdrawals/{id}', { path: { id } })}>
      {({ deliveries }) => <Deliveries deliveries={deliveries} />}
    </Loaded>
  );
}
