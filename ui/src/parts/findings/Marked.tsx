import clsx from 'clsx';
import { Fragment, type ReactNode } from 'react';
import type { Finding } from '@/api/types';
import { Plain } from '@/components/Plain';
import { inline } from '@/components/readable';
import { isOwnSecret } from './gravity';
import './findings.css';

interface Props {
  /** The member's path, as a finding names it. */
  at: string;
  findings: Finding[];
}

/** A member's text with its findings marked. One that has no span marks all of it. */
export function Marked({ text, at, findings }: Props & { text: string }) {
  const here = findings.filter((finding) => finding.at === at);
  if (!here.length) return <Plain>{text}</Plain>;
  // The ship counts in code points.
  const characters = Array.from(text);
  const between = (start: number, end?: number) => <Plain>{characters.slice(start, end).join('')}</Plain>;
  const spans = here.map((finding) => {
    const [from = 0, end = characters.length] = finding.span ?? [];
    return { finding, from, end };
  });
  const parts: ReactNode[] = [];
  let done = 0;
  for (const { finding, from, end } of spans.toSorted((a, b) => a.from - b.from)) {
    const start = Math.max(from, done);
    if (end <= start) continue;
    parts.push(
      <Fragment key={start}>
        {between(done, start)}
        <mark className={clsx('found', { bad: isOwnSecret(finding) })} title={finding.what}>
          {between(start, end)}
        </mark>
      </Fragment>,
    );
    done = end;
  }
  return (
    <bdi>
      {parts}
      {between(done)}
    </bdi>
  );
}

/** JSON on one line, as `inline` writes it, with its findings marked. */
export function MarkedJson({ value, at, findings }: Props & { value: unknown }) {
  const within = findings.filter((finding) => finding.at.startsWith(at));
  if (!(value instanceof Object) || !within.length || within.some((finding) => finding.at === at)) {
    return <Marked text={inline(value)} at={at} findings={within} />;
  }
  const isList = Array.isArray(value);
  return Object.entries(value as Record<string, unknown>).map(([name, member], place) => (
    <Fragment key={name}>
      {place > 0 && ', '}
      {!isList && (
        <>
          <Plain>{name}</Plain>:{' '}
        </>
      )}
      {member instanceof Object && '('}
      <MarkedJson value={member} at={isList ? `${at}[${name}]` : `${at}.${name}`} findings={within} />
      {member instanceof Object && ')'}
    </Fragment>
  ));
}
