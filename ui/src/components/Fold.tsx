import { ChevronDown, ChevronRight } from 'lucide-react';
import { useId, useState, type ReactNode } from 'react';
import { Button } from './Button';

interface Props {
  title: string;
  /** Something inside is set, so it starts open. */
  inUse: boolean;
  children: ReactNode;
}

/** Controls that few people need. They stay in the form while folded, so that unfolding is no edit. */
export function Fold({ title, inUse, children }: Props) {
  const id = useId();
  const [open, setOpen] = useState(inUse);
  return (
    <div className="fold">
      <Button
        look="quiet"
        compact
        icon={open ? ChevronDown : ChevronRight}
        aria-expanded={open}
        aria-controls={id}
        onClick={() => setOpen(!open)}
      >
        {title}
      </Button>
      <div id={id} hidden={!open}>
        <div className="stack tight">{children}</div>
      </div>
    </div>
  );
}
