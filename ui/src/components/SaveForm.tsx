import type { ReactNode } from 'react';
import type { Action } from '@/api/hooks';
import { Problem } from './States';
import { Submit } from './Submit';

/** Settings that take effect together, on Save. */
export function SaveForm({ action, changed, children }: { action: Action; changed: boolean; children: ReactNode }) {
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        action.mutate();
      }}
    >
      {children}
      <Problem error={action.error} />
      <div>
        <Submit busy={action.isPending} blocked={!changed && 'Nothing has changed'}>
          Save
        </Submit>
      </div>
    </form>
  );
}
