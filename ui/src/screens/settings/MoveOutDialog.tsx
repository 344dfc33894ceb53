import { ok } from '@/api/client';
import { useAction } from '@/api/hooks';
import { CopyBlock } from '@/components/Copy';
import { Dialog, FormDialog } from '@/components/Dialog';
import { PathField } from '@/components/FileField';
import { Notice } from '@/components/States';
import { useShip } from '@/context/ship';
import { useForm } from '@/lib/hooks';
import { KitWords, lacksKit } from '@/parts/keys/KitWords';
import { requireKit } from '@/parts/keys/requireKit';
import { useMoveFile } from '@/parts/ships/useMoveFile';

export function MoveOutDialog({ onClose }: { onClose: () => void }) {
  const { ship, entry } = useShip();
  const { values, bind } = useForm({ file: '', words: '' });
  const [, setMoveFile] = useMoveFile();
  const move = useAction(async (api) => {
    await requireKit(api, entry, values.words);
    const { file } = await ok(api.POST('/v1/ship/move-out', { body: { file: values.file } }));
    setMoveFile(file);
    return file;
  });

  // A ship that this console ran has a screen of its own by now.
  if (move.data) {
    return (
      <Dialog
        title={`${ship.name} has moved out`}
        lead="Take this file from its computer to the new one, and move it in there. Then give this console its new address."
        onClose={onClose}
      >
        <CopyBlock label="Move file" text={move.data} />
      </Dialog>
    );
  }
  return (
    <FormDialog
      title={`Move ${ship.name} to another computer`}
      lead="The ship writes one file, which only its kit opens. On the other computer it carries on with the same tokens, crew and peers."
      action={move}
      submit="Move out"
      danger
      blocked={!values.file ? 'Choose the folder first' : lacksKit(values.words)}
      onClose={onClose}
    >
      <PathField
        label={entry.home ? 'Folder for the file' : 'Folder for the file, on the ship’s computer'}
        folder
        remote={!entry.home}
        {...bind('file')}
      />
      <KitWords {...bind('words')} />
      <Notice tone="warn">
        Moving in needs the kit, so it is tested first. Then the ship stops, and its folder refuses to run. Peers keep
        what they have for it.
      </Notice>
    </FormDialog>
  );
}
