import type { ShipEntry } from '@/api/types';
import { Meter } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { bytes } from '@/lib/text';

/** How far a folder from an earlier release is encrypted. Nothing while none is. */
export function Encrypting({ entry: { name, encrypting } }: { entry: ShipEntry }) {
  if (!encrypting) return null;
  const { done, total } = encrypting;
  return (
    <div className="stack tight" role="status">
      <div className="row">
        <strong className="grow">
          Encrypting <Plain>{name}</Plain>
        </strong>
        <span className="small fixed">{`${bytes(done)} of ${bytes(total)}`}</span>
      </div>
      <Meter label="Encrypting" share={done / (total || 1)} />
      <span className="small">This happens once. If it is interrupted, nothing is lost.</span>
    </div>
  );
}
