import type { Item } from '@/api/types';
import { Link } from '@/components/Layout';
import { Plain } from '@/components/Plain';
import { useNavigation } from '@/context/navigation';
import { dotted } from '@/lib/text';
import { headline } from '@/parts/items/headline';
import { itemPlace } from '@/parts/items/itemPlace';
import { quotedReason } from './wording';

type Belief = Pick<Item, 'id' | 'conclusion' | 'confidence'>;

interface Props {
  old: Item;
  corrected: Belief;
  /** The id of the one that is on screen, which needs no link. */
  shown: string;
}

/** A belief beside its correction. */
export function OldAndNew({ old, corrected, shown }: Props) {
  const reason = old.withdrawal?.cause === 'replaced' && quotedReason(old.withdrawal);
  return (
    <div className="card padded stack tight old-and-new">
      <div className="columns">
        <Side name="Old" belief={old} linked={old.id !== shown} />
        <Side name="New" belief={corrected} linked={corrected.id !== shown} />
      </div>
      {reason && (
        <p className="small">
          Reason: <Plain>{reason}</Plain>
        </p>
      )}
    </div>
  );
}

function Side({ name, belief, linked }: { name: 'Old' | 'New'; belief: Belief; linked: boolean }) {
  const { go } = useNavigation();
  const Words = name === 'Old' ? 's' : 'strong';
  return (
    <div>
      <p className="small">
        {dotted(name, belief.confidence?.toFixed(2))}
        {linked && (
          <>
            {' · '}
            <Link onClick={() => go(itemPlace(belief.id))}>{`Open the ${name.toLowerCase()} belief`}</Link>
          </>
        )}
      </p>
      <Words className="prose">
        <Plain>{headline(belief)}</Plain>
      </Words>
    </div>
  );
}
