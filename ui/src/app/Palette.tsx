import { Command } from 'cmdk';
import { ArrowRight, Bot, Hash, Search, Ship, type LucideIcon } from 'lucide-react';
import { Dialog } from 'radix-ui';
import { useState } from 'react';
import { useAllAgents, useAllPeers, useAllPolicies } from '@/api/all';
import { useGet } from '@/api/hooks';
import { Modal } from '@/components/Dialog';
import { Plain } from '@/components/Plain';
import { useConsole } from '@/context/console';
import { useNavigation, type Place, type ScreenName } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { useSettled } from '@/lib/hooks';
import { shorten } from '@/lib/text';
import { useSwitchShip } from '@/parts/ships/useSwitchShip';
import { ACTIONS, useRecordOf } from './paletteTargets';
import { SCREENS } from './screens';

interface Entry {
  key: string;
  label: string;
  icon: LucideIcon;
  run: () => void;
}

/** Finds any screen, action, ship, peer, agent, policy, belief or pasted id. */
export function Palette({ onClose }: { onClose: () => void }) {
  const { go } = useNavigation();
  const { captain, entry } = useShip();
  const { ships, setFlow } = useConsole();
  const switchTo = useSwitchShip();
  const [typed, setTyped] = useState('');
  const text = typed.trim();
  const q = useSettled(text);
  const peers = useAllPeers().data ?? [];
  const agents = useAllAgents().data ?? [];
  const policies = useAllPolicies().data ?? [];
  const beliefs = useGet('/v1/beliefs', { query: { ask: q, limit: 5 } }, { enabled: q.length > 1 }).data?.beliefs ?? [];
  const record = useRecordOf(text);

  const to = (label: string, icon: LucideIcon, place: Place, key = label): Entry => ({
    key,
    label,
    icon,
    run: () => go(place),
  });
  const words = text.toLowerCase().split(/\s+/);
  const matching = (entries: Entry[]) =>
    entries
      .filter(({ label, key }) => key === text || words.every((word) => label.toLowerCase().includes(word)))
      .slice(0, 20);

  const groups = {
    Record: record ? [to(`Open ${record.kind} ${shorten(text)}`, Hash, record.place)] : [],
    Screens: matching(
      Object.entries(SCREENS)
        .filter(([, screen]) => captain || !screen.captainOnly)
        .map(([name, { title, icon }]) => to(title, icon, { screen: name as ScreenName })),
    ),
    Actions: matching([
      ...ACTIONS.filter((action) => captain || action.anyRole).map(({ label, place }) => to(label, ArrowRight, place)),
      { key: 'add', label: 'Add a ship', icon: ArrowRight, run: () => setFlow('welcome') },
      ...ships
        .filter(({ id }) => id !== entry.id)
        .map(({ id, name }) => ({ key: id, label: `Switch to ${name}`, icon: Ship, run: () => switchTo.mutate(id) })),
    ]),
    Peers: matching(peers.map(({ did, name }) => to(name, Ship, { screen: 'fleet', id: did }, did))),
    Agents: matching(agents.map(({ did, name }) => to(name, Bot, { screen: 'agents', id: name }, did))),
    Policies: matching(
      policies.map(({ policy_id: id, name }) => to(name, SCREENS.policies.icon, { screen: 'policies', id }, id)),
    ),
    Beliefs:
      q === text
        ? beliefs.map(({ id, conclusion }) => to(conclusion ?? id, Search, { screen: 'knowledge', id }, id))
        : [],
  };

  return (
    <Modal light className="palette" onClose={onClose}>
      <Dialog.Title className="unseen">Search</Dialog.Title>
      <Command label="Search" shouldFilter={false} vimBindings={false} loop>
        <Command.Input
          value={typed}
          onValueChange={setTyped}
          placeholder="Find a screen, action, peer, agent, policy or belief, or paste an id"
        />
        <Command.List>
          <Command.Empty className="empty muted">Nothing on this ship matches.</Command.Empty>
          {Object.entries(groups).map(
            ([group, entries]) =>
              entries.length > 0 && (
                <Command.Group key={group} heading={<span className="section-title">{group}</span>}>
                  {entries.map(({ key, label, icon: Icon, run }) => (
                    <Command.Item
                      key={key}
                      value={`${group} ${key}`}
                      className="menu-item"
                      onSelect={() => {
                        onClose();
                        run();
                      }}
                    >
                      <Icon className="muted" />
                      <span className="clip">
                        <Plain>{label}</Plain>
                      </span>
                    </Command.Item>
                  ))}
                </Command.Group>
              ),
          )}
        </Command.List>
      </Command>
    </Modal>
  );
}
