import { Checkboxes } from '@/components/Fields';
import { Fold } from '@/components/Fold';
import { Notice } from '@/components/States';
import type { FindingKind } from '@/parts/findings/kinds';
import { PASSABLE_KINDS } from '@/parts/policies/kindOptions';

interface Props {
  label: string;
  member: string;
  value: FindingKind[];
  onChange: (kinds: FindingKind[]) => void;
  twoApprovers: boolean;
}

/** The kinds of finding that a rule sends all the same. */
export function AllowedFindings({ twoApprovers, ...field }: Props) {
  const chosen = field.value.length;
  return (
    <Fold title={chosen ? `Exceptions to the scan (${chosen})` : 'Exceptions to the scan'} inUse={chosen > 0}>
      <Notice tone={chosen ? 'warn' : undefined}>
        {`What you tick here leaves the ship ${twoApprovers ? 'once two people approve' : 'with no person seeing it'}, and cannot be taken back. This ship’s own secrets never leave.`}
      </Notice>
      <Checkboxes options={PASSABLE_KINDS} {...field} />
    </Fold>
  );
}
