import clsx from 'clsx';
import { ChevronDown, CircleAlert, Search } from 'lucide-react';
import { ToggleGroup } from 'radix-ui';
import { useId, useState, type ComponentProps, type ReactNode, type SyntheticEvent } from 'react';
import { visible } from '@/lib/text';
import { useFault } from './Faults';
import { invalidity } from './validity';

interface Bound<T> {
  label: string;
  value: T;
  onChange: (value: T) => void;
  /** The request's member that the control fills. An error about that member is shown here. */
  member?: string;
}

interface Framed {
  hint?: string;
  /** What is wrong with the value, if the form can tell before it is sent. */
  problem?: string | false;
  /** Keep the label for screen readers only. */
  bare?: boolean;
}

interface ControlProps {
  id: string;
  'aria-describedby'?: string;
  'aria-invalid'?: true;
}

function Fault({ id, text }: { id: string; text: string }) {
  return (
    <p id={id} className="small row top fault" role="alert">
      <CircleAlert /> <span>{visible(text)}</span>
    </p>
  );
}

function Field(
  props: Framed & { label: string; member?: string; value: string; children: (control: ControlProps) => ReactNode },
) {
  const id = useId();
  const fault = useFault(props, id) ?? props.problem;
  const note = `${id}-note`;
  return (
    <div className={clsx('field', { grow: props.bare })}>
      <label htmlFor={id} className={clsx({ unseen: props.bare })}>
        {props.label}
      </label>
      {props.children({
        id,
        'aria-describedby': fault || props.hint ? note : undefined,
        'aria-invalid': fault ? true : undefined,
      })}
      {fault ? (
        <Fault id={note} text={fault} />
      ) : (
        props.hint && (
          <p id={note} className="small">
            {visible(props.hint)}
          </p>
        )
      )}
    </div>
  );
}

interface GroupProps {
  label: string;
  member?: string;
  /** What the controls hold. An error about `member` goes when this changes. */
  value?: unknown;
  children: ReactNode;
}

/** Controls under one label. */
export function Group({ label, member, value, children }: GroupProps) {
  const id = useId();
  const fault = useFault({ label, member, value }, id);
  return (
    <div id={id} className="field" role="group" aria-label={label}>
      <span aria-hidden>{label}</span>
      {children}
      {fault && <Fault id={`${id}-note`} text={fault} />}
    </div>
  );
}

type InputProps = Bound<string> & Framed & Omit<ComponentProps<'input'>, keyof Bound<string>>;

export function Input({ label, hint, problem, bare, member, onChange, ...input }: InputProps) {
  const { value } = input;
  const [refused, setRefused] = useState<{ value: string; why: string }>();
  function refuse(event: SyntheticEvent<HTMLInputElement>) {
    // This stops the web view's own bubble, and with it the move of the focus.
    event.preventDefault();
    const control = event.currentTarget;
    setRefused({ value, why: invalidity(label, control) });
    if (control.form?.querySelector('input:invalid') === control) control.focus();
  }
  return (
    <Field {...{ label, hint, bare, member, value }} problem={refused?.value === value ? refused.why : problem}>
      {(ids) => (
        <input
          className="input"
          autoComplete="off"
          spellCheck={false}
          {...input}
          {...ids}
          onInvalid={refuse}
          onChange={(event) => onChange(event.target.value)}
        />
      )}
    </Field>
  );
}

type TextAreaProps = Bound<string> & Framed & { rows?: number; mono?: boolean; placeholder?: string };

export function TextArea({ label, hint, problem, bare, member, mono, onChange, ...area }: TextAreaProps) {
  return (
    <Field {...{ label, hint, problem, bare, member }} value={area.value}>
      {(ids) => (
        <textarea
          className={clsx('input', { mono })}
          rows={3}
          spellCheck={false}
          {...area}
          {...ids}
          onChange={(event) => onChange(event.target.value)}
        />
      )}
    </Field>
  );
}

export function SearchBox({ label, value, onChange }: Bound<string>) {
  return (
    <span className="adorned">
      <Search />
      <input
        className="input"
        aria-label={label}
        placeholder={label}
        value={value}
        spellCheck={false}
        onChange={(event) => onChange(event.target.value)}
      />
    </span>
  );
}

export interface Option<T> {
  value: T;
  label: string;
  hint?: string;
  disabled?: boolean;
}

type Choosing<T> = Bound<T> & { options: readonly Option<NoInfer<T>>[] };

export function Select<T extends string>({ value, onChange, options, ...field }: Choosing<T> & Framed) {
  return (
    <Field {...field} value={value}>
      {(ids) => (
        <span className="adorned">
          <select className="input" {...ids} value={value} onChange={(event) => onChange(event.target.value as T)}>
            {options.map((option) => (
              <option key={option.value} value={option.value}>
                {visible(option.label)}
              </option>
            ))}
          </select>
          <ChevronDown />
        </span>
      )}
    </Field>
  );
}

/** A choice between a few options that each need a sentence. */
export function Choices<T extends string>({ label, member, value, onChange, options }: Choosing<T>) {
  const name = useId();
  return (
    <Group {...{ label, member, value }}>
      <div className="stack tight">
        {options.map((option) => (
          <label key={option.value} className="choice">
            <input
              type="radio"
              name={name}
              checked={option.value === value}
              disabled={option.disabled}
              onChange={() => onChange(option.value)}
            />
            <span>
              <strong>{option.label}</strong>
              <span className="small">{option.hint}</span>
            </span>
          </label>
        ))}
      </div>
    </Group>
  );
}

export function Checkbox({ label, value, onChange }: Bound<boolean>) {
  return (
    <label className="row">
      <input type="checkbox" checked={value} onChange={(event) => onChange(event.target.checked)} />
      {visible(label)}
    </label>
  );
}

/** Any number of options, as checkboxes. */
export function Checkboxes<T extends string>({
  label,
  member,
  value,
  onChange,
  options,
}: Bound<T[]> & { options: Option<NoInfer<T>>[] }) {
  return (
    <Group {...{ label, member, value }}>
      <div className="columns checkboxes">
        {options.map((option) => (
          <Checkbox
            key={option.value}
            label={option.label}
            value={value.includes(option.value)}
            onChange={() => onChange(toggled(value, option.value))}
          />
        ))}
      </div>
    </Group>
  );
}

export const toggled = <T,>(list: T[], member: T) =>
  list.includes(member) ? list.filter((other) => other !== member) : [...list, member];

export function Segments<T extends string>({ label, value, onChange, options }: Choosing<T>) {
  return (
    <ToggleGroup.Root
      className="segments"
      type="single"
      aria-label={label}
      value={value}
      onValueChange={(next) => next && onChange(next as T)}
    >
      {options.map((option) => (
        <ToggleGroup.Item key={option.value} value={option.value}>
          {option.label}
        </ToggleGroup.Item>
      ))}
    </ToggleGroup.Root>
  );
}
