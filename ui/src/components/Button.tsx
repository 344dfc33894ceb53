import clsx from 'clsx';
import { LoaderCircle, type LucideIcon } from 'lucide-react';
import { Tooltip } from 'radix-ui';
import type { ComponentProps, ReactElement } from 'react';

export function Tip({ text, children }: { text?: string | false; children: ReactElement }) {
  return (
    <Tooltip.Root disableHoverableContent>
      <Tooltip.Trigger asChild>{children}</Tooltip.Trigger>
      {text && (
        <Tooltip.Portal>
          <Tooltip.Content className="tooltip" sideOffset={6} collisionPadding={8}>
            {text}
          </Tooltip.Content>
        </Tooltip.Portal>
      )}
    </Tooltip.Root>
  );
}

export interface ButtonProps extends Omit<ComponentProps<'button'>, 'disabled'> {
  look?: 'primary' | 'danger' | 'quiet';
  compact?: boolean;
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
  shortcut?: string;
  busy?: boolean;
  /** Why the button cannot be used. It stays focusable, so that keyboard users learn the reason too. */
  blocked?: string | false;
}

export function Button({ look, compact, icon: Icon, label, shortcut, busy, blocked, children, ...rest }: ButtonProps) {
  const disabled = Boolean(blocked) || busy;
  return (
    <Tip text={blocked || label}>
      <button
        type="button"
        aria-label={label}
        aria-disabled={disabled}
        aria-keyshortcuts={shortcut}
        {...rest}
        className={clsx('button', look, { compact, square: !children })}
        onClick={disabled ? (event) => event.preventDefault() : rest.onClick}
      >
        {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
        {children}
        {shortcut && <kbd aria-hidden>{shortcut}</kbd>}
      </button>
    </Tip>
  );
}
