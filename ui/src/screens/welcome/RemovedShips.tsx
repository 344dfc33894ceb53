import { Ship } from 'lucide-react';
import { Button } from '@/components/Button';
import { Line, Section } from '@/components/Layout';
import { useConsole } from '@/context/console';
import { useReturnShip } from '@/parts/ships/useReturnShip';

export function RemovedShips() {
  const { removed } = useConsole();
  const putBack = useReturnShip();
  if (!removed.length) return null;
  return (
    <Section title="Removed from this console">
      <ul className="card rows">
        {removed.map(({ id, name, home, url }) => (
          <Line key={id} icon={Ship} title={name} note={home ?? url}>
            <Button compact busy={putBack.isPending && putBack.variables === id} onClick={() => putBack.mutate(id)}>
              Put back
            </Button>
          </Line>
        ))}
      </ul>
    </Section>
  );
}
