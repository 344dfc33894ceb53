import clsx from 'clsx';
import { X } from 'lucide-react';
import { Dialog as Radix } from 'radix-ui';
import { useState, type KeyboardEvent, type ReactNode } from 'react';
import type { Action, Loadable } from '@/api/hooks';
import { Button, type ButtonProps } from './Button';
import { CLASH_BLOCKS, ClashNotice } from './ClashNotice';
import { Faults } from './Faults';
import { Plain } from './Plain';
import { Notice, Problem } from './States';
import { Submit } from './Submit';
import { useDraft } from './useDraft';
import type { Clash } from './useEditor';

interface ModalProps {
  className?: string;
  onClose: () => void;
  /** A stray click outside closes only a dialog in which nothing can be lost. */
  light?: boolean;
  children: ReactNode;
}

export function Modal({ className, onClose, light, children }: ModalProps) {
  const [opener] = useState(document.activeElement);
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        {/* Radix's overlay adds a style element, which the content security policy refuses. */}
        <div className="scrim" />
        <Radix.Content
          className={clsx('dialog', className)}
          aria-describedby={undefined}
          onInteractOutside={(event) => light || event.preventDefault()}
          onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
        >
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

interface DialogProps {
  title: string;
  lead?: string;
  wide?: boolean;
  onClose: () => void;
  /** Makes it a form, which asks before Esc or the cross drops an edit. */
  onSubmit?: () => void;
  /** The last submission failed, so what it held is still unsaved. */
  failed?: boolean;
  /** Closing would drop what was entered on another of its pages. */
  unsaved?: boolean;
  footer?: ReactNode;
  children?: ReactNode;
}

/** Enter sends a form of one field. In a longer one it would send what is half written. */
function holdEnter(event: KeyboardEvent<HTMLFormElement>) {
  const { key, target, currentTarget: form } = event;
  const inField = target instanceof HTMLInputElement && target.type !== 'file' && target.form === form;
  if (key === 'Enter' && inField && form.querySelectorAll('input, textarea, select').length > 1) event.preventDefault();
}

export function Dialog({ title, lead, wide, onClose, onSubmit, failed, unsaved, footer, children }: DialogProps) {
  const draft = useDraft();
  const [asking, setAsking] = useState(false);
  function leave() {
    const edited = onSubmit && draft.isEdited() && (failed || !draft.isSent());
    if (unsaved || edited) setAsking(true);
    else onClose();
  }
  return (
    <Modal className={clsx({ wide })} onClose={leave}>
      {asking && <Discard onKeep={() => setAsking(false)} onDiscard={onClose} />}
      <form
        {...draft.formProps}
        onKeyDown={holdEnter}
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          draft.noteSent();
          onSubmit?.();
        }}
      >
        <header className="row top">
          <div className="grow">
            <Radix.Title>
              <Plain>{title}</Plain>
            </Radix.Title>
            {lead && (
              <p className="muted">
                <Plain>{lead}</Plain>
              </p>
            )}
          </div>
          <button
            type="button"
            className="button quiet compact square"
            aria-label="Close"
            tabIndex={-1}
            onClick={leave}
          >
            <X />
          </button>
        </header>
        <div className="body">
          <div className="stack">{children}</div>
        </div>
        <footer>{footer ?? <Button onClick={onClose}>Done</Button>}</footer>
      </form>
    </Modal>
  );
}

function Discard({ onKeep, onDiscard }: { onKeep: () => void; onDiscard: () => void }) {
  const footer = (
    <>
      <Button onClick={onKeep}>Keep editing</Button>
      <Button look="danger" onClick={onDiscard}>
        Discard
      </Button>
    </>
  );
  return (
    <Dialog title="Discard your changes?" footer={footer} onClose={onKeep}>
      What you entered has not been saved.
    </Dialog>
  );
}

interface FormDialogProps extends Omit<DialogProps, 'onSubmit' | 'failed' | 'footer'> {
  action: Pick<Action, 'error' | 'isPending'> & { mutate: () => void };
  submit: string;
  cancel?: string;
  danger?: boolean;
  blocked?: string | false;
  clash?: Clash;
  /** What is true now, if the record has changed since the dialog asked about it. Nothing can be sent then. */
  outdated?: string | false;
  /** Lists that the form's choices come from. Without them, a save would drop what is chosen. */
  choices?: Loadable<unknown>[];
  /** Further buttons, left of Cancel. */
  extra?: ReactNode;
}

/** A dialog that ends in one action. When that fails, it says why and keeps what was typed. */
export function FormDialog(props: FormDialogProps) {
  const { action, submit, cancel = 'Cancel', danger, blocked, clash: overtaken, outdated, extra, ...rest } = props;
  const { choices, ...dialog } = rest;
  const missing = choices?.find(({ data }) => data === undefined);
  // While our own save is under way, the change that arrives is ours.
  const clash = action.isPending ? undefined : overtaken;
  const news = !action.isPending && outdated;
  const unready = missing?.error?.message ?? blocked;
  const reason = clash ? CLASH_BLOCKS : news ? 'It has changed. Cancel, and look at it again.' : unready;
  const isLoading = missing && !missing.error;
  const footer = (
    <>
      {clash ? <ClashNotice clash={clash} /> : news ? <Outdated news={news} /> : <Problem error={action.error} />}
      {extra && <div className="row grow">{extra}</div>}
      <Button onClick={dialog.onClose}>{cancel}</Button>
      <Submit look={danger ? 'danger' : 'primary'} busy={action.isPending || isLoading} blocked={reason}>
        {isLoading ? 'Loading…' : submit}
      </Submit>
    </>
  );
  return (
    <Faults error={action.error}>
      <Dialog {...dialog} footer={footer} failed={Boolean(action.error)} onSubmit={() => action.mutate()} />
    </Faults>
  );
}

function Outdated({ news }: { news: string }) {
  return (
    <Notice tone="warn" title="This changed while you were reading">
      <p role="status">
        <Plain>{`${news} Cancel, and look at it again.`}</Plain>
      </p>
    </Notice>
  );
}

interface OpenerProps extends ButtonProps {
  dialog: (close: () => void) => ReactNode;
}

/** A button that opens a dialog. */
export function Opener({ dialog, ...button }: OpenerProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...button} aria-haspopup="dialog" onClick={() => setOpen(true)} />
      {open && dialog(() => setOpen(false))}
    </>
  );
}
