import { splitHidden } from '@/lib/text';

/** Text that someone else wrote: isolated from the text around it, with nothing in it hidden. */
export function Plain({ children }: { children: string | null | undefined }) {
  return (
    <bdi>
      {splitHidden(children ?? '').map((part, place) =>
        place % 2 ? (
          <mark key={place} className="hidden-character" title="An invisible or text-direction character">
            {part}
          </mark>
        ) : (
          part
        ),
      )}
    </bdi>
  );
}
