import type { ReactNode } from 'react';
import type { Action } from '@/api/hooks';
import { Button } from './Button';
import { Problem } from './States';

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
        <Button type="submit" look="primary" busy={action.isPending} blocked={!changed && 'Nothing has changed'}>
          Save
        </Button>
      </div>
    </form>
  );
}
