// Which change sets are open while a directory is claimed. evidence.ts then judges each change in them.
import { relative } from 'node:path';
import type { ChangeSet, Details } from '../../../storage/change-sets.ts';
import { type Name, nameOf, parentsOf } from '../../../system/names.ts';
import { isWithin } from '../../../system/paths.ts';
import { isCopy, type Project } from '../snapshots/project.ts';

/** What all the change sets of a run have in common. */
export type Owner = Pick<ChangeSet, 'conversation' | 'family' | 'run' | 'message' | 'home' | 'root'>;

/** A reason to think that a conversation is changing files: a call that is under way, or a job that one left running. */
export interface Claim {
  owner: Owner;
  kind: 'call' | 'job';
  /** The call's entry. For a job, that of the latest call or message. */
  entry: number | null;
  since: number;
  /** The one file that a file tool changes. */
  path?: string;
  /** Whether the call goes on, or leaves nothing in doubt, when the daemon ends. */
  outlivesDaemon?: boolean;
  /** Settles to whether the claim counts. A job's does while one is alive, and that of a call that only reads never does. */
  holds?: Promise<boolean>;
  /** For a job: settles to the entry of the call that left it running. */
  startedBy?: Promise<number | null>;
  /** Whether the call may have begun before its claim, as an outside agent's can. */
  isLate?: boolean;
  /** For a call in a sandbox: whether it can write this file. */
  canWrite?(root: string, name: Name): boolean;
}

/** A change set that is about to be opened. */
export type PlannedChangeSet = Owner & Pick<ChangeSet, 'entry' | 'started' | 'details'>;

/** Who owns what changes in a project while these claims stand. Nobody's changes are the person's, and get no record. */
export async function planChangeSets(project: Project, standing: Claim[]): Promise<PlannedChangeSet[]> {
  if (isCopy(project)) return byOwner(standing).map((claims) => planOf(claims, {}));
  const holding = await Promise.all(standing.map(({ holds }) => holds ?? true));
  const claims = standing.filter((_, at) => holding[at]);

  const edits = claims.flatMap((claim) => {
    const name = fileOf(project, claim);
    return name === undefined ? [] : planOf([claim], { only: withParents(name) });
  });
  const except = edits.flatMap(({ details }) => details.only ?? []);
  const callers = byOwner(claims.filter(({ kind, path }) => kind === 'call' && !path));
  const calls = callers.map((own) => planOf(own, { except, uncertain: callers.length > 1 ? 'overlap' : undefined }));
  const jobs = byOwner(calls.length > 0 ? [] : claims.filter(({ kind }) => kind === 'job')).map(async (own) =>
    planOf(own, { except, uncertain: 'job', job: (await own[0].startedBy) ?? undefined }),
  );
  // A conversation in a project that lies inside or around this one has its change sets there.
  return [...edits, ...calls, ...(await Promise.all(jobs))].filter(({ root }) => root === project.root);
}

/** The file that a file tool's claim is for, if it lies in the project. */
export const fileOf = ({ root }: Project, { path }: Claim): Name | undefined =>
  path && isWithin(root, path) ? nameOf(relative(root, path)) : undefined;

function byOwner(claims: Claim[]): [Claim, ...Claim[]][] {
  const groups = new Map<string, [Claim, ...Claim[]]>();
  for (const claim of claims) {
    const { conversation } = claim.owner;
    groups.set(conversation, [claim, ...(groups.get(conversation) ?? [])]);
  }
  return [...groups.values()];
}

function planOf(claims: [Claim, ...Claim[]], details: Details): PlannedChangeSet {
  const entries = claims.flatMap(({ entry }) => entry ?? []);
  const calls = claims.flatMap(({ outlivesDaemon, entry }) => (outlivesDaemon && entry ? entry : []));
  return {
    ...claims[0].owner,
    entry: entries.length > 0 ? Math.max(...entries) : null,
    started: Math.min(...claims.map(({ since }) => since)),
    details: { ...details, calls },
  };
}

const withParents = (name: Name): Name[] => [name, ...parentsOf(name).map((parent) => `${parent}/`)];
