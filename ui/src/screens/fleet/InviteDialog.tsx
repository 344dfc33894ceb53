import { useEffect, useState } from 'react';
import { useAllPeers } from '@/api/all';
import { ok } from '@/api/client';
import { useAction, useGet } from '@/api/hooks';
import { Button } from '@/components/Button';
import { CopyBlock } from '@/components/Copy';
import { Dialog, FormDialog } from '@/components/Dialog';
import { Select } from '@/components/Fields';
import { Facts } from '@/components/Layout';
import { Loaded, Notice, Problem } from '@/components/States';
import { useNavigation } from '@/context/navigation';
import { useForm } from '@/lib/hooks';
import { moment } from '@/lib/time';

const LIFETIMES = [
  { value: '3600', label: 'One hour' },
  { value: '86400', label: 'One day' },
  { value: '604800', label: 'One week' },
];

export function InviteDialog({ onClose }: { onClose: () => void }) {
  const network = useGet('/v1/settings/network');
  const { values, bind } = useForm({ url: '', lifetime: '86400' });
  const addresses = network.data?.addresses ?? [];
  const url = addresses.includes(values.url) ? values.url : addresses[0];
  const open = useAction((api) => ok(api.PUT('/v1/settings/network', { body: { reach: 'network' } })));
  const invite = useAction((api) =>
    ok(api.POST('/v1/peers/invites', { body: { url, ttl_seconds: Number(values.lifetime) } })),
  );

  if (invite.data) {
    return (
      <Dialog
        title="Send this invite to the other captain"
        lead="It works once. When they join, you compare six words and admit their ship."
        onClose={onClose}
      >
        <CopyBlock label="Invite" text={invite.data.invite} />
        <Facts bare of={{ 'They will call': invite.data.url, Expires: moment(invite.data.expires_at) }} />
        <AwaitJoiner />
      </Dialog>
    );
  }
  return (
    <FormDialog
      title="Invite a ship"
      lead="The other ship must be able to reach this one. If it cannot, ask its captain to invite you."
      action={invite}
      submit="Make invite"
      blocked={!url && 'The ship has no address to be called at'}
      onClose={onClose}
    >
      <Loaded from={network}>
        {({ reach, public_url }) => (
          <>
            {reach === 'loopback' && !public_url && (
              <Notice
                title="Only ships on this computer can call this one"
                action={
                  <Button compact busy={open.isPending} onClick={() => open.mutate()}>
                    Open to the network
                  </Button>
                }
              >
                Once it is open, it still hears only ships that you admit.
              </Notice>
            )}
            <Problem error={open.error} />
            <Select
              label="Address they will call"
              options={addresses.map((address) => ({ value: address, label: address }))}
              {...bind('url')}
              value={url ?? ''}
            />
            <Select label="Valid for" options={LIFETIMES} {...bind('lifetime')} />
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}

/** Goes on to the check words as soon as a ship joins. */
function AwaitJoiner() {
  const { move } = useNavigation();
  const peers = useAllPeers().data;
  const [known, setKnown] = useState(peers);
  if (!known && peers) setKnown(peers);
  const joiner = known && peers?.find((peer) => peer.awaits_us && !known.some(({ did }) => did === peer.did))?.did;
  useEffect(() => {
    if (joiner) move({ id: joiner, dialog: undefined });
  }, [joiner, move]);
  return <Notice>You can close this. The ship will show up in Fleet when it joins.</Notice>;
}
