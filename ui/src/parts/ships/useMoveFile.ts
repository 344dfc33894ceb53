import { useKept } from '@/components/useKept';

/** The file into which this console moved the ship out. The screen that asked is gone by the time it is known. */
export const useMoveFile = () => useKept<string | undefined>('move file', undefined);
