import { Bot, TriangleAlert } from 'lucide-react';
import type { Trail } from '@/api/types';
import { Status } from '@/components/Badge';
import { Line, Section } from '@/components/Layout';
import { dotted } from '@/lib/text';
import { moment } from '@/lib/time';

const WAYS: Record<Trail['readers'][number]['way'], string> = {
  search: 'in a search or a list',
  item: 'fetched by id',
  attachment: 'its attachment',
  feed: 'in its feed',
  export: 'in an export',
  share: 'in a share of its own',
  withdrawal: 'in a withdrawal',
  mcp: 'through an MCP tool',
};

const GAPS: Record<Trail['read_gaps'][number]['cause'], string> = {
  upgrade: 'The ship’s earlier version recorded none.',
  restore: 'The ship was restored from a backup.',
  overload: 'The ship could not store them all.',
};

export function Readers({ trail: { item, readers, read_gaps } }: { trail: Trail }) {
  return (
    <Section title="Agents that were served it">
      <ul className="card rows">
        {readers.map(({ agent, agent_status, first_served_at, way, item_id }) => (
          <Line
            key={agent}
            icon={Bot}
            title={agent}
            note={dotted(`First served ${moment(first_served_at)}`, WAYS[way], item_id !== item.id && 'another copy')}
          >
            {agent_status !== 'active' && <Status value={agent_status} />}
          </Line>
        ))}
        {!readers.length && <Line title="None on record" note="Only calls with an agent’s own token count." />}
        {read_gaps.map(({ cause, since, until }) => (
          <Line
            key={cause + until}
            icon={TriangleAlert}
            tone="warn"
            title={`Reads ${since ? `from ${moment(since)} to` : 'before'} ${moment(until)} may be missing`}
            note={GAPS[cause]}
          />
        ))}
      </ul>
    </Section>
  );
}
