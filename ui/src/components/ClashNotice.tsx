import { Button } from './Button';
import { Plain } from './Plain';
import { Notice } from './States';
import type { Clash } from './useEditor';

export const CLASH_BLOCKS = 'It was changed elsewhere. Choose whose changes to go on with.';

export function ClashNotice({ clash }: { clash: Clash }) {
  return (
    <Notice tone="warn" title="This was changed elsewhere while you were editing">
      <div className="stack tight">
        <p role="status">
          Nothing of yours is saved yet.{' '}
          {clash.replaced.length
            ? 'Keeping yours replaces their change to:'
            : 'Keeping yours also keeps all of their changes.'}
        </p>
        {clash.replaced.length > 0 && (
          <ul className="replaced" tabIndex={0} aria-label="Their changes that yours replace">
            {clash.replaced.map((name) => (
              <li key={name}>
                <Plain>{name}</Plain>
              </li>
            ))}
          </ul>
        )}
        <div className="row">
          <Button compact onClick={clash.takeTheirs}>
            Take theirs
          </Button>
          <Button compact onClick={clash.keepMine}>
            Keep mine
          </Button>
        </div>
      </div>
    </Notice>
  );
}
