import { useState } from 'react';
import { ok, type Api, type Outcome } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog, Opener } from './Dialog';
import { Plain } from './Plain';

interface Props {
  /** The word on the button, such as Revoke. */
  verb: string;
  title: string;
  /** What the step will affect. If this changes under the open dialog, the step is held back. */
  effect: string;
  call: (api: Api) => Promise<Outcome<unknown>>;
  blocked?: string | false;
  harmless?: boolean;
  /** As for `useAction`. */
  erases?: boolean;
  compact?: boolean;
}

/** A small button for a step that first says what it will affect. */
export function Confirm(props: Props) {
  return (
    <Opener
      compact={props.compact ?? true}
      blocked={props.blocked}
      dialog={(close) => <Question {...props} onClose={close} />}
    >
      {props.verb}…
    </Opener>
  );
}

function Question(now: Props & { onClose: () => void }) {
  // The answer is to the question that was read, whatever has become of the record since.
  const [{ verb, title, effect, call, harmless }] = useState(now);
  const action = useAction((api) => ok(call(api)), { onDone: now.onClose, erases: now.erases });
  return (
    <FormDialog
      title={title}
      action={action}
      submit={verb}
      danger={!harmless}
      blocked={now.blocked}
      outdated={now.effect !== effect && `Now: ${now.effect}`}
      onClose={now.onClose}
    >
      <Plain>{effect}</Plain>
    </FormDialog>
  );
}
