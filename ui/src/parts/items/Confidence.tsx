import { Meter } from '@/components/Layout';

export function Confidence({ value, claimed }: { value: number; claimed?: boolean }) {
  return (
    <span className="row small fixed">
      <Meter share={value} />
      {claimed ? 'claims' : 'confidence'} {value.toFixed(2)}
    </span>
  );
}
