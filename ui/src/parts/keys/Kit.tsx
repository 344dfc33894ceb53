import { useQuery } from '@tanstack/react-query';
import { Download, Printer } from 'lucide-react';
import { useId, useState } from 'react';
import { consoleApi, ok } from '@/api/client';
import { announceSaved, useAction, useRead } from '@/api/hooks';
import { saveText } from '@/api/shell';
import { Button } from '@/components/Button';
import { Input } from '@/components/Fields';
import { Printout } from '@/components/Printout';
import { Notice, Problem } from '@/components/States';
import { fileName } from '@/lib/text';
import './kit.css';

const KIT_WORDS = 24;

/** New words, made once for the component that asks and forgotten with it. */
export function useFreshKit() {
  return useQuery({
    queryKey: ['kit', useId()],
    queryFn: async () => (await ok(consoleApi.POST('/console/kits'))).words,
    staleTime: 'static',
    gcTime: 0,
  });
}

export function KitSheet({ words, name, did }: { words: string[]; name: string; did?: string }) {
  const sheet = useRead(['kit text', useId(), name], (api) =>
    api.POST('/console/kits/text', { body: { words: words.join(' '), name, did } }),
  );
  const text = sheet.data?.text;
  const save = useAction(() => saveText(`${fileName(name)}-recovery-kit.txt`, text ?? ''), { onDone: announceSaved });
  const blocked = !text && 'The kit is being prepared';
  return (
    <>
      <ol className="kit card" aria-label="Recovery kit">
        {words.map((word, place) => (
          <li key={place} className="mono">
            {word}
          </li>
        ))}
      </ol>
      <div className="row">
        <Button icon={Download} blocked={blocked} busy={save.isPending} onClick={() => save.mutate()}>
          Save to a file
        </Button>
        <Button icon={Printer} blocked={blocked} onClick={() => window.print()}>
          Print
        </Button>
      </div>
      <Problem error={sheet.error ?? save.error} />
      <Notice>Keep the kit away from this computer. Whoever holds it can take over the ship.</Notice>
      <Printout>
        <pre className="prose">{text}</pre>
      </Printout>
    </>
  );
}

/** Asks for one word from each third of the kit, to show that a copy was kept. */
export function useKitQuiz(words: string[] | undefined) {
  const third = KIT_WORDS / 3;
  const [places] = useState(() => [0, 1, 2].map((part) => part * third + Math.floor(Math.random() * third)));
  const [answers, setAnswers] = useState<Record<number, string | undefined>>({});
  const [left, setLeft] = useState<number[]>([]);
  const wrong = places.filter((place) => !words || answers[place]?.trim().toLowerCase() !== words[place]);

  const fields = (
    <div className="columns">
      {places.map((place, order) => (
        <Input
          key={place}
          label={`Word ${place + 1}`}
          autoFocus={order === 0}
          hint={
            left.includes(place) && answers[place] && wrong.includes(place) ? 'That is not the kit’s word.' : undefined
          }
          value={answers[place] ?? ''}
          onChange={(answer) => setAnswers({ ...answers, [place]: answer })}
          onBlur={() => setLeft([...left, place])}
        />
      ))}
    </div>
  );
  return { fields, blocked: wrong[0] !== undefined && `Word ${wrong[0] + 1} does not match the kit` };
}
