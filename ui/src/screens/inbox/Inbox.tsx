import { useGet } from '@/api/hooks';
import { Segments } from '@/components/Fields';
import { useNavigation } from '@/context/navigation';
import { withCount } from '@/lib/text';
import { Incoming } from './Incoming';
import { Outgoing } from './outgoing/Outgoing';
import './inbox.css';

export function Inbox() {
  const { place, move } = useNavigation();
  const overview = useGet('/v1/overview').data;
  const outgoing = place.tab === 'outgoing';
  const directions = (
    <Segments
      label="Direction"
      value={outgoing ? 'outgoing' : 'pending'}
      onChange={(tab) => move({ tab, id: undefined })}
      options={[
        { value: 'pending', label: withCount('Incoming', overview?.pending_shares) },
        { value: 'outgoing', label: withCount('Outgoing', overview?.held_shares) },
      ]}
    />
  );
  return outgoing ? <Outgoing directions={directions} /> : <Incoming directions={directions} />;
}
