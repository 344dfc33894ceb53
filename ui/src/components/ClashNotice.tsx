import { Button } from './Button';
import { Notice } from './States';
import type { Clash } from './useEditor';

export const CLASH_BLOCKS = 'It was changed elsewhere. Choose whose changes to go on with.';

export function ClashNotice({ clash }: { clash: Clash }) {
  return (
    <Notice tone="warn" title="This was changed elsewhere while you were editing">
      <div className="stack tight">
        <p role="status">
          Nothing of yours is saved yet. Where you both changed a field, keeping yours replaces theirs.
        </p>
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
