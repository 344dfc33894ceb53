import { use } from 'react';
import { connect, ok } from '@/api/client';
import { announceSaved, ShipId, useAction } from '@/api/hooks';
import { fileName } from '@/lib/text';
import { today } from '@/lib/time';

/** Resolves to the file's path. The ship counts a backup only once its file is whole, so a cancelled save is none. */
export function useSaveBackup(shipName: string) {
  const toFile = connect(use(ShipId), { saveAs: `${fileName(shipName)}-${today()}.age` });
  return useAction(
    async (api) => {
      const path: unknown = await ok(toFile.GET('/v1/backup', { params: { query: { unconfirmed: true } } }));
      if (typeof path !== 'string') return undefined;
      const before = await ok(api.GET('/v1/settings/backups'));
      const after = await ok(api.POST('/v1/backups/saved', { body: { file: path } }));
      if (after.last_at === before.last_at) {
        throw new Error(`${path} is in the ship’s own folder, and would be lost with it. Save a backup elsewhere.`);
      }
      return path;
    },
    { toastErrors: true, onDone: announceSaved },
  );
}
