import type { Query, QueryClient } from '@tanstack/react-query';

/** Resolves once the queries of these ships (`undefined`: the console's own) show all that has happened so far. */
export async function refetch(queries: QueryClient, ...ships: (string | undefined)[]) {
  const predicate = ({ queryKey: [of] }: Query) => ships.some((ship) => ship === of);
  // Invalidating does not restart a query's first fetch, whose answer may be older than the change.
  const first = queries
    .getQueryCache()
    .findAll({ predicate, fetchStatus: 'fetching' })
    .filter(({ state }) => state.data === undefined);
  await queries.invalidateQueries({ predicate });
  await queries.invalidateQueries({ predicate: (query) => first.includes(query) });
}
