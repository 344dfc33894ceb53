import { Meter } from '@/components/Layout';

/** A belief's. One that was imported may have none. */
export function Confidence({ value, claimed }: { value: number | null | undefined; claimed?: boolean }) {
  if (typeof value !== 'number') return <span className="small fixed">no confidence given</span>;
  return (
    <span className="row small fixed">
      <Meter share={value} />
      {claimed ? 'claims' : 'confidence'} {value.toFixed(2)}
    </span>
  );
}
