import { EyeOff } from 'lucide-react';
import { Fragment } from 'react';
import type { Finding, SharedItem } from '@/api/types';
import { Badge } from '@/components/Badge';
import { Id } from '@/components/Copy';
import { Plain } from '@/components/Plain';
import { bytes } from '@/lib/text';
import { claimedDate, date } from '@/lib/time';
import { Flags } from '@/parts/findings/Flags';
import { lookOf } from '@/parts/findings/gravity';
import { Marked, MarkedJson } from '@/parts/findings/Marked';
import { headline } from './headline';

interface Props {
  item: SharedItem;
  /** Those in this item. */
  findings: Finding[];
}

/** What an item of a share says, with the scan's findings marked. `leading` is for one at the top of a tree. */
export function ItemText({ item, findings, leading }: Props & { leading?: boolean }) {
  if (item.withheld && !leading) {
    return (
      <span className="row muted">
        <EyeOff /> Withheld {item.kind}: only its hash travels <Id value={item.hash} />
      </span>
    );
  }
  const Words = leading ? 'strong' : 'span';
  const named = new Map(findings.map((finding) => [finding.what, finding]));
  return (
    <>
      <Words className="said">
        <Headline item={item} findings={findings} />
      </Words>
      {(!leading || item.kind === 'event') && (
        <span className="small">
          {' '}
          · <Particulars item={item} findings={findings} />
        </span>
      )}
      {item.original_date && <span className="small"> · said to date from {claimedDate(item.original_date)}</span>}
      {[...named].map(([what, finding]) => (
        <Fragment key={what}>
          {' '}
          <Badge {...lookOf(finding)}>{what}</Badge>
        </Fragment>
      ))}
      {!findings.length && item.finding_kinds.length > 0 && (
        <>
          {' '}
          <Flags kinds={item.finding_kinds} />
        </>
      )}
    </>
  );
}

function Headline({ item, findings }: Props) {
  if (item.conclusion) return <Marked text={item.conclusion} at="conclusion" findings={findings} />;
  if (findings.some(({ at }) => at.startsWith('data')))
    return <MarkedJson value={item.data} at="data" findings={findings} />;
  return <Plain>{headline(item)}</Plain>;
}

function Particulars({ item, findings }: Props) {
  return (
    <>
      {item.kind === 'event' && <Marked text={`${item.type ?? ''} `} at="type" findings={findings} />}
      {item.kind}
      {item.attachments.map(({ name, size }, place) => {
        const file = `attachments[${place}]`;
        const at = findings.some((finding) => finding.at === file) ? file : `${file}.name`;
        return (
          <Fragment key={place}>
            {place ? ', ' : ' with '}
            <Marked text={name} at={at} findings={findings} /> ({bytes(size)})
          </Fragment>
        );
      })}
      ,{' '}
      {[item.kind === 'belief' && (item.confidence?.toFixed(2) ?? 'no confidence'), date(item.time)]
        .filter(Boolean)
        .join(', ')}
    </>
  );
}
