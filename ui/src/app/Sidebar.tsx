import { Search } from 'lucide-react';
import { useEffect, useState } from 'react';
import { useGet } from '@/api/hooks';
import { useNavigation, type ScreenName } from '@/context/navigation';
import { useShip } from '@/context/ship';
import { count, dotted, sentence } from '@/lib/text';
import { Palette } from './Palette';
import { GROUPS, SCREENS } from './screens';
import { ShipSwitcher } from './ShipSwitcher';
import { useWaiting } from './Watch';

const PALETTE_KEYS =
  navigator.userAgent.includes('Mac OS') && !navigator.userAgent.includes('Linux') ? '⌘ K' : 'Ctrl K';

export function Sidebar() {
  const { entry, ship, captain } = useShip();
  const { place, go } = useNavigation();
  const peers = useGet('/v1/overview').data?.peers;
  const waiting: Partial<Record<ScreenName, number>> = useWaiting(entry).work;
  const [searching, setSearching] = useState(false);

  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      if (event.key !== 'k' || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      // Leaving for another screen would lose what an open dialog holds.
      setSearching(!document.querySelector('[role=dialog]'));
    }
    window.addEventListener('keydown', onKey);
    return () => window.removeEventListener('keydown', onKey);
  }, []);

  function link(screen: ScreenName) {
    const { title, icon: Icon, captainOnly } = SCREENS[screen];
    const waits = waiting[screen] ?? 0;
    if (captainOnly && !captain) return null;
    return (
      <button
        key={screen}
        className="nav-link"
        aria-current={screen === place.screen && 'page'}
        onClick={() => go({ screen })}
      >
        <Icon />
        <span className="grow">{title}</span>
        {waits > 0 && (
          <span className="count">
            {waits > 999 ? '999+' : waits}
            <span className="unseen"> waiting</span>
          </span>
        )}
      </button>
    );
  }

  return (
    <nav className="sidebar" aria-label="Screens">
      <ShipSwitcher
        entry={entry}
        note={dotted(sentence(ship.caller.role), peers !== undefined && count(peers, 'peer'))}
      />
      <button className="nav-link" onClick={() => setSearching(true)}>
        <Search />
        <span className="grow">Search</span>
        <kbd>{PALETTE_KEYS}</kbd>
      </button>
      {link('overview')}
      {Object.entries(GROUPS).map(([group, screens]) => (
        <div key={group} role="group" aria-label={group}>
          <div className="nav-group" aria-hidden>
            {group}
          </div>
          {screens.map(link)}
        </div>
      ))}
      <div className="grow" />
      {link('settings')}
      {searching && <Palette onClose={() => setSearching(false)} />}
    </nav>
  );
}
