import { CopyBlock } from '@/components/Copy';
import { Notice } from '@/components/States';
import { Connect } from './Connect';

export function TokenSheet({ token }: { token: string }) {
  return (
    <>
      <CopyBlock label="Token" text={token} />
      <Notice>The token is shown only now. If it is lost, make a new one on the Agents screen.</Notice>
      <Connect token={token} />
    </>
  );
}
