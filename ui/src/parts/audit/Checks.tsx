import { Check, Minus, TriangleAlert, X } from 'lucide-react';
import { Plain } from '@/components/Plain';
import { sentence } from '@/lib/text';
import './checks.css';

const OUTCOMES: Record<string, { Icon: typeof Check; tone: string } | undefined> = {
  passed: { Icon: Check, tone: 'good' },
  failed: { Icon: X, tone: 'bad' },
  partial: { Icon: TriangleAlert, tone: 'warn' },
};

export function Checks({ checks }: { checks: { name: string; outcome: string; detail: string }[] }) {
  return (
    <ul className="checks">
      {checks.map(({ name, outcome, detail }) => {
        const { Icon, tone } = OUTCOMES[outcome] ?? { Icon: Minus, tone: 'muted' };
        return (
          <li key={name} className="card">
            <strong className={`row ${tone}`}>
              <Icon role="img" aria-label={sentence(outcome)} />
              {sentence(name)}
            </strong>
            <p className="small">
              <Plain>{detail}</Plain>
            </p>
          </li>
        );
      })}
    </ul>
  );
}
