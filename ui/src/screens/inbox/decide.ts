// Decisions wait here for five seconds, and are then sent. They belong to no screen, so they outlast each.
import type { QueryClient } from '@tanstack/react-query';
import { useSyncExternalStore } from 'react';
import { connect, ok } from '@/api/client';
import { ApiError } from '@/api/errors';
import { refetch } from '@/api/refetch';
import { notify } from '@/api/shell';
import { visible } from '@/lib/text';
import { moment } from '@/lib/time';
import { toast } from '@/lib/toast';
import { keep, resume } from './keeping';

export const UNDO_MS = 5000;

/** Refusals that the same request would meet again. */
const FINAL = ['already_decided', 'readers_changed', 'nothing_left'];

export type Verdict = 'accept' | 'reject';

export interface Target {
  id: string;
  sender: string;
  /** Whom the person saw as its readers, or chose. */
  readers?: string[];
  /** The items that the person left out. */
  except?: string[];
  /** Absent after a restart. */
  preview?: string;
}

export interface Failure extends Target {
  message: string;
  /** Someone else has decided it, or its team has grown, so sending again is of no use. */
  final: boolean;
}

export interface Order {
  ship: { id: string; name: string };
  verdict: Verdict;
  reason: string | undefined;
  /** The shares that have not been tried yet. */
  left: Target[];
  /** Puts the screen back as it was. */
  onUndo?: () => void;
}

export interface Decision extends Order {
  key: string;
  /** `interrupted`: the console ended before this was sent. */
  stage: 'held' | 'sending' | 'stopping' | 'ended' | 'interrupted';
  /** All its shares. They stay out of the queue while it is under way. */
  shares: Target[];
  decided: number;
  /** How many shares got our approval and wait for another. */
  approved: number;
  failures: Failure[];
}

let queries: QueryClient;
let decisions: Decision[] = [];
let resumed: Order[] = [];
const listeners = new Set<() => void>();
const timers = new Map<string, number>();
const runs = new Set<Promise<void>>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useDecisions = () => useSyncExternalStore(subscribe, () => decisions);

/** What the last run left unsent, whatever has become of it since. */
export const useResumed = () => useSyncExternalStore(subscribe, () => resumed);

const isUnderWay = ({ stage }: Decision) => stage !== 'ended' && stage !== 'interrupted';

/** The ids of a ship's shares whose decision is held or being sent. */
export function underWay(all: Decision[], ship: string): Set<string> {
  const open = all.filter((decision) => decision.ship.id === ship && isUnderWay(decision));
  return new Set(open.flatMap(({ shares }) => shares.map(({ id }) => id)));
}

/** The shares that sending again could still decide. */
export const unsent = ({ left, failures }: Decision): Target[] => [...failures.filter(({ final }) => !final), ...left];

const find = (key: string) => decisions.find((decision) => decision.key === key);

function publish(next: Decision[]) {
  decisions = next;
  listeners.forEach((listener) => listener());
  keep(unfinished);
}

function update(key: string, change: Partial<Decision>) {
  publish(decisions.map((decision) => (decision.key === key ? { ...decision, ...change } : decision)));
}

export function dismiss(key: string) {
  publish(decisions.filter((decision) => decision.key !== key));
}

function begin(order: Order, stage: Decision['stage']): Decision {
  return { ...order, key: crypto.randomUUID(), stage, shares: order.left, decided: 0, approved: 0, failures: [] };
}

/** Holds a decision, and sends it unless it is undone in time. */
export function decide(order: Order) {
  const taken = underWay(decisions, order.ship.id);
  const decision = begin({ ...order, left: order.left.filter(({ id }) => !taken.has(id)) }, 'held');
  if (!decision.left.length) return;
  timers.set(decision.key, window.setTimeout(release, UNDO_MS, decision.key));
  publish([...decisions, decision]);
}

function cancelTimer(key: string) {
  clearTimeout(timers.get(key));
  return timers.delete(key);
}

export function undo({ key, onUndo }: Decision) {
  if (!cancelTimer(key)) return;
  dismiss(key);
  onUndo?.();
}

/** Ends a batch after the share that is being sent. */
export function stop(key: string) {
  if (find(key)?.stage === 'sending') update(key, { stage: 'stopping' });
}

/** Makes what is left of a decision a new one, which can be undone like any other. */
export function sendAgain(decision: Decision) {
  const { ship, verdict, reason } = decision;
  decide({ ship, verdict, reason, left: unsent(decision) });
  dismiss(decision.key);
}

function release(key: string) {
  cancelTimer(key);
  const run = send(key).finally(() => runs.delete(run));
  runs.add(run);
}

async function send(key: string) {
  update(key, { stage: 'sending' });
  let decision = find(key);
  while (decision?.stage === 'sending' && decision.left[0]) {
    update(key, { ...(await sendOne(decision, decision.left[0])), left: decision.left.slice(1) });
    decision = find(key);
  }
  if (!decision) return;
  // Until the list is fresh, its decided shares would show as pending again.
  await refetch(queries, decision.ship.id);
  report(decision);
}

async function sendOne(decision: Decision, share: Target): Promise<Partial<Decision>> {
  const { ship, verdict, reason } = decision;
  const request = {
    params: { path: { id: share.id } },
    body: verdict === 'accept' ? { reason, readers: share.readers, except: share.except } : { reason },
  };
  try {
    const { status } = await ok(connect(ship.id).POST(`/v1/federation/inbox/{id}/${verdict}`, request));
    return status === 'pending' ? { approved: decision.approved + 1 } : { decided: decision.decided + 1 };
  } catch (error) {
    const { code, message } = error instanceof ApiError ? error : ApiError.from(error);
    // The ship's sentence gives the time in UTC, which no screen uses.
    const local = message.replace(/ at (\d{4}-\S+Z)/, (_, time: string) => `, ${moment(time)}`);
    return { failures: [...decision.failures, { ...share, message: local, final: FINAL.includes(code) }] };
  }
}

/** One share that went well gets a toast. Any other result stays until it is dismissed. */
function report({ key, ship, verdict, shares: [share, ...others], approved, failures }: Decision) {
  if (failures.length) void notify(`A decision on ${visible(ship.name)} failed`, 'Open the console to see why.');
  if (!share || others.length || failures.length) {
    update(key, { stage: 'ended' });
    return;
  }
  dismiss(key);
  toast(
    approved ? 'Your approval is recorded. The share needs a second one.' : `Share from ${share.sender} ${verdict}ed`,
  );
}

/** What the next start must tell of, unless it is sent or dismissed first. */
function unfinished(): Order[] {
  return decisions.map(({ ship, verdict, reason, failures, left }) => ({
    ship,
    verdict,
    reason,
    left: [...failures.map(({ id, sender, readers, except }) => ({ id, sender, readers, except })), ...left],
  }));
}

async function sendAll() {
  while (timers.size || runs.size) {
    [...timers.keys()].forEach(release);
    await Promise.all(runs);
  }
}

/** Brings back what the last run left unsent. */
export function resumeDecisions(client: QueryClient) {
  queries = client;
  resume((orders) => {
    resumed = orders;
    if (orders.length) publish([...orders.map((order) => begin(order, 'interrupted')), ...decisions]);
  }, sendAll);
}
