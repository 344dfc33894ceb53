import { X } from 'lucide-react';
import { ok } from '@/api/client';
import { useRead } from '@/api/hooks';
import type { Body, SharePreview } from '@/api/types';
import { Status } from '@/components/Badge';
import { Button } from '@/components/Button';
import { Select, type Option } from '@/components/Fields';
import { Line } from '@/components/Layout';
import { same } from '@/lib/merge';

type Request = Body<'/v1/federation/share'>;

/** The same share's preview for each further recipient, and why it cannot go to them all in one step. */
export function useOtherPreviews(body: Request, others: string[], shown: SharePreview | undefined) {
  const { data, error } = useRead(
    ['other previews', body, others],
    async (api) => {
      const preview = (recipient_id: string) =>
        ok(api.POST('/v1/federation/share/preview', { body: { ...body, recipient_id } }));
      return { data: await Promise.all(others.map(preview)), response: new Response() };
    },
    Boolean(shown) && others.length > 0,
  );
  if (!others.length) return { previews: [] };
  if (!data) return { previews: [], blocked: error?.message ?? 'Waiting for the preview' };
  const refused = data.find(({ status }) => status === 'refused');
  // Sending releases the findings that are on screen, and no others.
  const unseen = data.find(({ findings }) => findings.length > 0 && !same(findings, shown?.findings));
  const blocked = refused
    ? `A rule refuses this share for ${refused.recipient.address}.`
    : unseen &&
      `The scan has findings for ${unseen.recipient.address} that are not shown here. Choose it as the first recipient to see them.`;
  return { previews: data, blocked };
}

interface Props {
  options: Option<string>[];
  previews: SharePreview[];
  value: string[];
  onChange: (recipients: string[]) => void;
}

export function OtherRecipients({ options, previews, value, onChange }: Props) {
  const free = options.filter((option) => !value.includes(option.value));
  return (
    <>
      {free.length > 0 && (
        <Select<string>
          label="Also to"
          options={[{ value: '', label: 'Add another agent…' }, ...free]}
          value=""
          onChange={(did) => onChange([...value, did])}
        />
      )}
      {value.length > 0 && (
        <ul className="card rows" aria-label="Further recipients">
          {value.map((did, place) => {
            const address = options.find((option) => option.value === did)?.label ?? did;
            const preview = previews[place];
            return (
              <Line key={did} title={address} note={preview?.hold ?? preview?.reason}>
                {preview && preview.status !== 'queued' && <Status value={preview.status} />}
                <Button
                  look="quiet"
                  compact
                  icon={X}
                  label={`Leave out ${address}`}
                  onClick={() => onChange(value.filter((other) => other !== did))}
                />
              </Line>
            );
          })}
        </ul>
      )}
    </>
  );
}
