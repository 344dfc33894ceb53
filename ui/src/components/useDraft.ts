import { useRef, type SyntheticEvent } from 'react';

const CONTROLS = 'input, textarea, select, [role=radio]';

function read(form: HTMLFormElement | null): string {
  const controls = [...(form?.querySelectorAll<HTMLInputElement>(CONTROLS) ?? [])];
  return JSON.stringify(controls.map(({ value, checked, ariaChecked }) => [value, checked, ariaChecked]));
}

/** Tells whether a form holds edits. It reads the controls themselves, so no form has to report its own. */
export function useDraft() {
  const form = useRef<HTMLFormElement>(null);
  const untouched = useRef<string>(undefined);
  const sent = useRef<string>(undefined);
  // Read at the first touch rather than at the start, since a form may fill itself from the ship.
  const touch = () => void (untouched.current ??= read(form.current));
  function change({ target }: SyntheticEvent) {
    if (target instanceof Node && form.current?.contains(target)) untouched.current ??= 'changed before any touch';
  }
  return {
    formProps: { ref: form, onPointerDownCapture: touch, onKeyDownCapture: touch, onChangeCapture: change },
    noteSent: () => void (sent.current = read(form.current)),
    isEdited: () => untouched.current !== undefined && untouched.current !== read(form.current),
    isSent: () => sent.current === read(form.current),
  };
}
