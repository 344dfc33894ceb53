import { Line } from '@/components/Layout';

/** The last line of a list that holds only the first of its records. */
export function Unlisted({ listed, total }: { listed: unknown[]; total: number }) {
  return total > listed.length && <Line title={`And ${(total - listed.length).toLocaleString('en')} more`} />;
}
