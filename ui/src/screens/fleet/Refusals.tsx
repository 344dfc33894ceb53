import { ShieldCheck } from 'lucide-react';
import { useGet } from '@/api/hooks';
import { Ago } from '@/components/Ago';
import { Dialog } from '@/components/Dialog';
import { Line } from '@/components/Layout';
import { Empty, Loaded } from '@/components/States';
import { count, dotted, sentence, shorten } from '@/lib/text';

export function Refusals({ onClose }: { onClose: () => void }) {
  return (
    <Dialog
      wide
      title="Refused messages"
      lead="None of these changed anything. The source is what a message claimed."
      onClose={onClose}
    >
      <Loaded from={useGet('/v1/refusals')}>
        {({ refusals }) =>
          refusals.length ? (
            <ul className="card rows">
              {refusals.map((refusal) => (
                <Line
                  key={`${refusal.source} ${refusal.code}`}
                  title={refusal.message}
                  note={dotted(
                    sentence(refusal.code),
                    `from ${refusal.peer_name ?? shorten(refusal.source)}`,
                    count(refusal.count, 'time'),
                  )}
                >
                  <Ago time={refusal.last_at} />
                </Line>
              ))}
            </ul>
          ) : (
            <Empty
              icon={ShieldCheck}
              title="Nothing was refused"
              text="A forged, altered, expired, repeated or unadmitted message would be listed here with its cause."
            />
          )
        }
      </Loaded>
    </Dialog>
  );
}
