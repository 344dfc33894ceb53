import { EyeOff } from 'lucide-react';
import { useRef } from 'react';
import type { Finding, OutboxRow, SharedItem, SharePreview } from '@/api/types';
import { Button } from '@/components/Button';
import { toggled } from '@/components/Fields';
import { Link, Section } from '@/components/Layout';
import { Notice } from '@/components/States';
import { count, visible } from '@/lib/text';
import { FindingList } from '@/parts/findings/FindingList';
import { isOwnSecret } from '@/parts/findings/gravity';
import { headline } from '@/parts/items/headline';
import { Reasoning, showItem } from '@/parts/items/Reasoning';
import { staying, type Trimming } from './trimming';

interface Props {
  /** The heading of the items. */
  title: string;
  share: Pick<SharePreview, 'items' | 'item_count' | 'findings' | 'finding_count'>;
  chosen?: OutboxRow['payload_summary'];
  onAll?: () => void;
  trimming?: Trimming;
}

/** All that one of our shares discloses, with what the scan found in it. */
export function Disclosure({ title, share, chosen, onAll, trimming }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const { items, item_count } = share;
  // The ship lists only so many of a kind, so withholding some can bring others to light.
  const all = [...share.findings, ...(trimming?.preview?.findings ?? [])];
  const findings = [...new Map(all.map((finding) => [JSON.stringify(finding), finding])).values()];
  const stays = trimming && staying(trimming);

  function show(id: string) {
    if (!items.some((item) => item.id === id)) onAll?.();
    showItem(frame.current, id);
  }

  return (
    <div ref={frame} className="stack">
      {trimming && <OwnSecrets findings={findings} items={items} trimming={trimming} />}
      {findings.length > 0 && (
        <Section title="What the scan found">
          <FindingList
            findings={findings}
            total={share.finding_count}
            items={items}
            stays={({ item_id }) => Boolean(item_id && stays?.(item_id))}
            onShow={show}
          />
        </Section>
      )}
      <Section
        title={title}
        aside={
          Boolean(trimming?.withheld.length) && (
            <span className="row small">
              <Link onClick={() => trimming?.onChange([])}>Withhold nothing</Link>
            </span>
          )
        }
      >
        <div className="stack tight">
          {item_count > items.length && (
            <Notice
              action={
                onAll && (
                  <Button compact onClick={onAll}>
                    Load all
                  </Button>
                )
              }
            >{`Only ${items.length} of its ${count(item_count, 'item')} are loaded, those with findings first.`}</Notice>
          )}
          <Reasoning
            {...{ items, chosen, onAll, findings, stays }}
            total={item_count}
            beside={(item) => !item.withheld && trimming?.canWithhold(item) && <Tick item={item} trimming={trimming} />}
          />
        </div>
      </Section>
    </div>
  );
}

function Tick({ item, trimming: { withheld, onChange } }: { item: SharedItem; trimming: Trimming }) {
  return (
    <label className="row small fixed">
      <input
        type="checkbox"
        aria-label={`Withhold ${visible(headline(item).slice(0, 80))}`}
        checked={withheld.includes(item.id)}
        onChange={() => onChange(toggled(withheld, item.id))}
      />
      Withhold
    </label>
  );
}

/** It stays once they are withheld, so that nothing below it moves. */
function OwnSecrets({ findings, items, trimming }: { findings: Finding[]; items: SharedItem[]; trimming: Trimming }) {
  const secrets = findings.filter(isOwnSecret);
  if (!secrets.length) return null;
  const holders = [...new Set(secrets.flatMap(({ item_id }) => item_id ?? []))];
  const stays = staying(trimming);
  const isKept = secrets.every(({ item_id }) => item_id && stays(item_id));
  const cannotStay =
    secrets.some(({ item_id }) => !item_id) ||
    items.some((item) => holders.includes(item.id) && !trimming.canWithhold(item));
  if (cannotStay) {
    return (
      <Notice tone="bad" title="This ship’s own secrets never leave">
        One is in a part that the share cannot do without.
      </Notice>
    );
  }
  const withhold = (
    <Button
      compact
      icon={EyeOff}
      blocked={isKept && 'That is done'}
      onClick={() => trimming.onChange([...new Set([...trimming.withheld, ...holders])])}
    >
      Withhold {holders.length > 1 ? 'them' : 'it'}
    </Button>
  );
  return (
    <Notice tone={isKept ? 'good' : 'bad'} title="This ship’s own secrets never leave" action={withhold}>
      {`${count(holders.length, 'item holds', 'items hold')} such a secret, and ${isKept ? 'will stay aboard' : 'must be withheld'}.`}
    </Notice>
  );
}
