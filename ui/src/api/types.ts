// Short names for the generated types, taken from the routes that return them.
import type { paths as ConsolePaths } from './console.generated';
import type { paths as ShipPaths } from './ship.generated';

export type Paths = ShipPaths & ConsolePaths;
type Method = 'get' | 'post' | 'put' | 'delete';

export type Reply<P extends keyof Paths, M extends Method = 'get'> = Paths[P][M] extends {
  responses: { 200: { content: { 'application/json': infer T } } };
}
  ? T
  : never;

export type Body<P extends keyof Paths, M extends Method = 'post'> = Paths[P][M] extends {
  requestBody?: { content: { 'application/json': infer T } };
}
  ? T
  : never;

export type GetPath = { [P in keyof Paths]: Paths[P] extends { get: object } ? P : never }[keyof Paths];
export type GetParams<P extends GetPath> = Paths[P]['get'] extends { parameters: infer T extends object } ? T : never;
export type Query<P extends GetPath> = GetParams<P> extends { query?: infer T } ? NonNullable<T> : never;

export type ShipEntry = Reply<'/console/ships'>['ships'][number];
export type RemovedShip = Reply<'/console/ships'>['removed'][number];
export type Ship = Reply<'/v1/ship'>;
export type Role = Ship['caller']['role'];
export type Overview = Reply<'/v1/overview'>;
export type Day = Overview['days'][number];
export type Agent = Reply<'/v1/agents'>['agents'][number];
export type Item = Reply<'/v1/beliefs'>['beliefs'][number];
export type ImportPreview = Reply<'/v1/import/preview', 'post'>;
export type Peer = Reply<'/v1/peers'>['peers'][number];
export type InboxRow = Reply<'/v1/federation/inbox'>['shares'][number];
export type InboxShare = Omit<Reply<'/v1/federation/inbox/{id}'>, 'findings'> & { findings: Finding[] };
export type SharedItem = InboxShare['items'][number];
export type SentShare = Reply<'/v1/federation/outbox/{id}'>;
/** The client's replies have a list where the generated type has a pair. */
export type Finding = Omit<SentShare['findings'][number], 'span'> & { span?: number[] | null };
export type SharePreview = Omit<Reply<'/v1/federation/share/preview', 'post'>, 'findings'> & { findings: Finding[] };
export type OutboxRow = Reply<'/v1/federation/outbox'>['shares'][number];
export type Receipt = Reply<'/v1/federation/receipts'>['receipts'][number];
export type EvidenceReport = Reply<'/console/audit/verify', 'post'>;
export type Signing = Reply<'/console/ships/{id}/own-key'>;
export type Departure = NonNullable<Receipt['departure']>;
export type Policy = Reply<'/v1/federation/policies'>['policies'][number];
export type PolicyVersion = Reply<'/v1/federation/policies/{id}/versions'>['versions'][number];
export type Direction = Policy['direction'];
export type Rule = Policy['rules'][number];
export type Transfer = Reply<'/v1/transfers/{id}'>;
export type ItemRecord = Reply<'/v1/items/{id}'>;
export type Trail = Reply<'/v1/items/{id}/trail'>;
/** Why an item no longer stands. */
export type Withdrawn = NonNullable<Item['withdrawal']>;
export type Withdrawal = Reply<'/v1/withdrawals'>['withdrawals'][number];
export type Delivery = Withdrawal['deliveries'][number];
export type SubjectPlaces = Reply<'/v1/erasures', 'post'>;
export type RestoreReport = Reply<'/v1/ship/restore'>;
export type Workspace = Reply<'/v1/workspaces'>['workspaces'][number];
export type StandingShare = Reply<'/v1/federation/standing-shares/{id}'>;
