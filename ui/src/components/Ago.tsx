import { useEffect, useReducer } from 'react';
import { ago, moment } from '@/lib/time';

/** How long ago something happened, kept current. */
export function Ago({ time }: { time: string }) {
  const [, tick] = useReducer((ticks: number) => ticks + 1, 0);
  useEffect(() => {
    const timer = setInterval(tick, 30_000);
    return () => clearInterval(timer);
  }, []);
  return (
    <time className="small fixed" dateTime={time} title={moment(time)}>
      {ago(time)}
    </time>
  );
}
