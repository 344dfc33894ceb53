import './emblem.css';

/** A ship's initial on a colour taken from its DID, so that ships are told apart at a glance. */
export function Emblem({ name, did }: { name: string; did: string }) {
  const hue = Array.from(did).reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 0);
  // Blues and violets only: green, amber and red are kept for verdicts.
  return (
    <span className="emblem" style={{ background: `hsl(${200 + (hue % 90)} 55% 38%)` }} aria-hidden>
      {/[\p{L}\p{N}]/u.exec(name)?.[0].toUpperCase()}
    </span>
  );
}
