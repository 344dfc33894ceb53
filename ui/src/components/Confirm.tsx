import { ok, type Api, type Outcome } from '@/api/client';
import { useAction } from '@/api/hooks';
import { FormDialog, Opener } from './Dialog';
import { Plain } from './Plain';

interface Props {
  /** The word on the button, such as Revoke. */
  verb: string;
  title: string;
  /** What the step will affect. */
  effect: string;
  call: (api: Api) => Promise<Outcome<unknown>>;
  blocked?: string | false;
  harmless?: boolean;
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

function Question({ verb, title, effect, call, harmless, onClose }: Props & { onClose: () => void }) {
  const action = useAction((api) => ok(call(api)), { onDone: onClose });
  return (
    <FormDialog title={title} action={action} submit={verb} danger={!harmless} onClose={onClose}>
      <Plain>{effect}</Plain>
    </FormDialog>
  );
}
