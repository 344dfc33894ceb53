import { Button, type ButtonProps } from './Button';
import { useReadingFile } from './FileField';

/** The button that sends a form, by click or by Enter. */
export function Submit({ busy, ...button }: ButtonProps) {
  const reading = useReadingFile();
  return <Button type="submit" look="primary" {...button} busy={busy || reading} />;
}
