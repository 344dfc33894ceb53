import type { ReactNode } from 'react';
import type { Action } from '@/api/hooks';
import { CLASH_BLOCKS, ClashNotice } from './ClashNotice';
import { Faults } from './Faults';
import { Problem } from './States';
import { Submit } from './Submit';
import type { Clash } from './useEditor';

interface Props {
  action: Action;
  editor: { changed: boolean; clash?: Clash };
  children: ReactNode;
}

/** Settings that take effect together, on Save. */
export function SaveForm({ action, editor, children }: Props) {
  // While our own save is under way, the change that arrives is ours.
  const clash = action.isPending ? undefined : editor.clash;
  return (
    <Faults error={action.error}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          action.mutate();
        }}
      >
        {children}
        {clash ? <ClashNotice clash={clash} /> : <Problem error={action.error} />}
        <div>
          <Submit busy={action.isPending} blocked={clash ? CLASH_BLOCKS : !editor.changed && 'Nothing has changed'}>
            Save
          </Submit>
        </div>
      </form>
    </Faults>
  );
}
