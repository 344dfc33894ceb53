import { useAllAgents } from '@/api/all';

export function useActiveAgents() {
  const agents = useAllAgents().data ?? [];
  return agents.filter(({ status }) => status === 'active').map(({ name }) => ({ value: name, label: name }));
}
