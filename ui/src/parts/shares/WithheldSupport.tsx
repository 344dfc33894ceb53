import type { SharePreview } from '@/api/types';
import { Notice } from '@/components/States';

/** What withholding means on the other ship, if any support is withheld. */
export function WithheldSupport({ preview }: { preview: SharePreview }) {
  if (!preview.items.some((item) => item.withheld)) return null;
  return <Notice>With support withheld, no rule can accept this share. A person on the other ship must.</Notice>;
}
