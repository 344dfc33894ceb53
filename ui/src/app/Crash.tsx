import { CircleAlert } from 'lucide-react';
import { Component, type ReactNode } from 'react';
import { Button } from '@/components/Button';
import { Empty } from '@/components/States';

/** Keeps a fault in one screen from blanking the window. */
export class Crash extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <Empty
        icon={CircleAlert}
        title="The console could not draw this"
        text={`The ship is not affected. ${error.message}`}
      >
        <Button onClick={() => this.setState({ error: undefined })}>Try again</Button>
      </Empty>
    );
  }
}
