import {
  hashKey,
  keepPreviousData,
  useInfiniteQuery,
  useMutation,
  useQuery,
  useQueryClient,
  type UseMutationResult,
} from '@tanstack/react-query';
import { createContext, use, useEffect, useMemo, useRef } from 'react';
import { toast } from '@/lib/toast';
import { connect, ok, type Api, type Outcome } from './client';
import { refetch } from './refetch';
import type { GetParams, GetPath, Reply } from './types';

/** The id of the ship that the hooks below talk to. */
export const ShipId = createContext<string | undefined>(undefined);

function get<P extends GetPath>(ship: string | undefined, path: P, params: object | undefined) {
  // openapi-fetch cannot resolve its own types for a generic path; the hooks' signatures check the callers.
  const call = connect(ship).GET as (path: string, init: object) => Promise<Outcome<Reply<P>>>;
  return ok(call(path, { params }));
}

export function getOptions<P extends GetPath>(ship: string | undefined, path: P, params?: GetParams<P>) {
  return { queryKey: [ship, path, params], queryFn: () => get(ship, path, params) };
}

interface GetOptions {
  enabled?: boolean;
  /** Keeps the last reply on screen while one for other parameters loads. Only for more of the same record. */
  keepShown?: boolean;
}

export function useGet<P extends GetPath>(path: P, params?: GetParams<P>, { enabled, keepShown }: GetOptions = {}) {
  const placeholderData = keepShown ? keepPreviousData : undefined;
  return useQuery({ ...getOptions(use(ShipId), path, params), enabled, placeholderData });
}

/** Reads once through a call that changes nothing but may be costly, such as a preview. */
export function useRead<T>(key: unknown[], read: (api: Api) => Promise<Outcome<T>>, enabled = true) {
  const ship = use(ShipId);
  return useQuery({
    queryKey: [ship, ...key],
    queryFn: () => ok(read(connect(ship))),
    enabled,
    staleTime: 'static',
    gcTime: 0,
  });
}

/** Like `useRead`, but it reads again whenever the ship changes. */
export function useLiveRead<T>(key: unknown[], read: (api: Api) => Promise<Outcome<T>>) {
  const ship = use(ShipId);
  return useQuery({ queryKey: [ship, ...key], queryFn: () => ok(read(connect(ship))), gcTime: 0 });
}

/** What a screen needs to know about data on its way. */
export interface Loadable<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
}

export interface List<T> extends Loadable<T[]> {
  /** Present while the ship has further pages. */
  more?: () => void;
  /** The rows are still those of the previous filter, or of an earlier visit. */
  outdated?: boolean;
  /** Changes when the list is asked for other rows. */
  filter?: string;
}

/** A paged list whose pages are fetched as the user scrolls. */
export function useList<P extends GetPath, T>(path: P, rows: (page: Reply<P>) => T[], params?: GetParams<P>): List<T> {
  const ship = use(ShipId);
  const query = useInfiniteQuery({
    queryKey: [ship, path, params, 'pages'],
    queryFn: ({ pageParam, signal }) => {
      // Using the signal drops a read once its screen is left. On a return, its late reply would pass for a fresh one.
      signal.throwIfAborted();
      const given = params as { query?: object } | undefined;
      // The first page is what the screen waits for.
      const limit = pageParam === undefined ? 50 : 200;
      return get(ship, path, { ...given, query: { limit, ...given?.query, cursor: pageParam } });
    },
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => (page as { next?: string | null }).next,
    placeholderData: keepPreviousData,
  });
  const pages = query.data?.pages;
  // eslint-disable-next-line react-hooks/exhaustive-deps -- `rows` only names the member that holds the list
  const data = useMemo(() => pages?.flatMap(rows), [pages]);
  // A refresh that is under way, or starts meanwhile, takes the place of the request for the next page.
  async function fetchMore() {
    const after = await query.fetchNextPage({ cancelRefetch: false });
    if (after.hasNextPage && !after.isError && after.data?.pages.length === pages?.length) await fetchMore();
  }
  const more = query.hasNextPage ? () => void fetchMore() : undefined;
  const outdated = query.isPlaceholderData || !query.isFetchedAfterMount;
  return { data, error: query.error, refetch: query.refetch, more, outdated, filter: hashKey([path, params]) };
}

export type Action<T = unknown, V = void> = Omit<UseMutationResult<T, Error, V>, 'mutate' | 'mutateAsync'> & {
  mutate: (input: V) => void;
};

interface ActionOptions<T, V> {
  onDone?: (result: T, input: V) => void;
  /** Show a failure as a toast, for a button with no form around it. */
  toastErrors?: boolean;
  /** It erases text, which the cached replies of other screens would otherwise keep and show again. */
  erases?: boolean;
}

/** A change to the ship. It is done once what is on screen shows it, and until then the same call does nothing. */
export function useAction<T, V = void>(
  run: (api: Api, input: V) => Promise<T>,
  options: ActionOptions<T, V> = {},
): Action<T, V> {
  const ship = use(ShipId);
  const queries = useQueryClient();
  // `isPending` shows only after a render, which two clicks can outrun.
  const running = useRef(new Set<V>());
  const shown = useRef(false);
  useEffect(() => {
    shown.current = true;
    return () => void (shown.current = false);
  }, []);
  const mutation = useMutation<T, Error, V>({
    mutationFn: (input) => run(connect(ship), input),
    onSuccess: async (result, input) => {
      if (options.erases) queries.removeQueries({ queryKey: [ship], type: 'inactive' });
      // Other ships announce their own changes, and one of them may be slow to answer.
      await refetch(queries, ship, undefined);
      options.onDone?.(result, input);
    },
    onError: (error) => {
      // A form that was closed meanwhile cannot show its failure.
      if (options.toastErrors || !shown.current) toast(error.message, 'bad');
      // A failed try to open a ship still changes what the console's list says of it.
      void refetch(queries, undefined);
    },
    onSettled: (_result, _error, input) => void running.current.delete(input),
  });
  function mutate(input: V) {
    if (running.current.has(input)) return;
    running.current.add(input);
    mutation.mutate(input);
  }
  return { ...mutation, mutate };
}

/** Writes a call's reply straight to a file that the user picks. */
export function useExport(name: string, call: (api: Api) => Promise<Outcome<unknown>>) {
  const ship = use(ShipId);
  return useAction(() => ok(call(connect(ship, { saveAs: name }))), { toastErrors: true, onDone: announceSaved });
}

export function announceSaved(path: unknown) {
  if (typeof path === 'string') toast(`Saved to ${path}`);
}
