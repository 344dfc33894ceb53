import {
  Anchor,
  ArchiveRestore,
  ArrowLeft,
  ChevronRight,
  FileCheck,
  FlaskConical,
  FolderOpen,
  LoaderCircle,
  Plug,
  Truck,
  type LucideIcon,
} from 'lucide-react';
import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { pickPath } from '@/api/shell';
import { Button } from '@/components/Button';
import { Opener } from '@/components/Dialog';
import { Problem } from '@/components/States';
import { useConsole } from '@/context/console';
import { VerifyDialog } from '@/parts/audit/VerifyDialog';
import { Stage } from '@/parts/setup/Stage';
import { Encrypting } from '@/parts/ships/Encrypting';
import { useSwitchShip } from '@/parts/ships/useSwitchShip';
import { useWatchOpening } from '@/parts/ships/useWatchOpening';
import { RemovedShips } from './RemovedShips';
import './welcome.css';

export function Welcome() {
  const { ships, current, setFlow } = useConsole();
  const lastShip = current ?? ships[0];
  const switchTo = useSwitchShip(() => setFlow(undefined));
  const practise = useAction((api) => ok(api.POST('/console/practice')), { onDone: () => setFlow(undefined) });
  const open = useAction(
    async (api) => {
      const folder = await pickPath('Ship’s folder', true);
      return folder && ok(api.POST('/console/open', { body: { folder } }));
    },
    { onDone: (opened) => opened && setFlow(undefined) },
  );
  useWatchOpening(open.isPending);

  return (
    <Stage
      aside={
        <>
          <p className="motto">Your agents learn from other people’s agents. You decide what gets in.</p>
          <p>
            A ship is one node that you own. It signs what leaves, checks what arrives, and keeps a receipt for every
            decision.
          </p>
        </>
      }
    >
      <div className="stack">
        <h1>{ships.length ? 'Add a ship' : 'Welcome aboard'}</h1>
        <div className="stack tight">
          <Way
            icon={Anchor}
            title="Commission a ship"
            text="Make its identity and recovery kit. It takes about two minutes."
            onClick={() => setFlow('commission')}
          />
          <Way
            icon={Plug}
            title="Connect to a ship"
            text="Review or audit a ship that runs elsewhere, with a code from its captain."
            onClick={() => setFlow('connect')}
          />
          <Way
            icon={FlaskConical}
            title="Explore a practice fleet"
            text={
              practise.isPending
                ? 'Three ships are pairing and exchanging shares…'
                : 'Three throw-away ships, with shares that wait for your review.'
            }
            busy={practise.isPending}
            onClick={() => practise.mutate()}
          />
          <div className="ways">
            <Way
              icon={ArchiveRestore}
              title="Restore a backup"
              text="After a loss, with the recovery kit."
              onClick={() => setFlow('restore')}
            />
            <Way
              icon={Truck}
              title="Move a ship in"
              text="From the file that its old computer wrote."
              onClick={() => setFlow('move in')}
            />
            <Way
              icon={FolderOpen}
              title="Open a folder"
              text="A ship that is on this computer already."
              busy={open.isPending}
              onClick={() => open.mutate()}
            />
          </div>
        </div>
        {ships.map((ship) => (
          <Encrypting key={ship.id} entry={ship} />
        ))}
        <Problem error={practise.error ?? open.error} />
        <div className="row">
          {lastShip && (
            <Button look="quiet" icon={ArrowLeft} onClick={() => switchTo.mutate(lastShip.id)}>
              Back to my ships
            </Button>
          )}
          <Opener look="quiet" icon={FileCheck} dialog={(close) => <VerifyDialog onClose={close} />}>
            Verify an evidence file
          </Opener>
        </div>
        <RemovedShips />
      </div>
    </Stage>
  );
}

interface WayProps {
  icon: LucideIcon;
  title: string;
  text: string;
  busy?: boolean;
  onClick: () => void;
}

function Way({ icon: Icon, title, text, busy, onClick }: WayProps) {
  return (
    <button className="way card" aria-busy={busy} onClick={busy ? undefined : onClick}>
      <Icon />
      <span className="grow">
        <strong>{title}</strong>
        <span className="muted">{text}</span>
      </span>
      {busy ? <LoaderCircle className="spin" /> : <ChevronRight className="muted" />}
    </button>
  );
}
