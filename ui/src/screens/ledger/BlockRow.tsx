import type { ReactNode } from 'react';
import { Select } from '@/components/Fields';
import { Plain } from '@/components/Plain';
import { useNavigation } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { optional, shorten } from '@/lib/text';
import { usePeerOptions } from '@/parts/peers/usePeerOptions';
import './ledger.css';

export function BlockRow({
  index,
  title,
  hash,
  children,
}: {
  index: number;
  title: string;
  hash: string;
  children: ReactNode;
}) {
  return (
    <div className="row block-row">
      <span className="block-number mono">{index}</span>
      <div className="grow">
        <div className="clip">
          <Plain>{title}</Plain>
        </div>
        <div className="small mono">
          <Plain>{shorten(hash)}</Plain>
        </div>
      </div>
      {children}
    </div>
  );
}

export function WhoseLedger() {
  const { place, move } = useNavigation();
  const ships = usePeerOptions(`${useShip().ship.name} (this ship)`, { probos: true });
  return (
    <Select
      bare
      label="Whose ledger"
      options={ships}
      value={place.tab ?? ''}
      onChange={(tab) => move({ tab: optional(tab), id: undefined })}
    />
  );
}
