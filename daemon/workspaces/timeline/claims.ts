// The rule for whose change is whose. docs/workspaces.md has it as a table.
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
  /** Settles to whether it counts, where that depends on a job being alive. */
  holds?: Promise<boolean>;
}

/** A change set that is about to be opened. */
export type Stretch = Owner & Pick<ChangeSet, 'entry' | 'started' | 'details'>;

/** Who owns what changes in a project while these claims stand. Nobody's changes are the person's, and get no record. */
export async function stretchesOf(project: Project, standing: Claim[]): Promise<Stretch[]> {
  if (isCopy(project)) return byOwner(standing).map((claims) => stretchOf(claims, {}));
  const holding = await Promise.all(standing.map(({ holds }) => holds ?? true));
  const claims = standing.filter((_, at) => holding[at]);

  const edits = claims.flatMap((claim) =>
    claim.path && isWithin(project.root, claim.path)
      ? stretchOf([claim], { only: withParents(nameOf(relative(project.root, claim.path))) })
      : [],
  );
  const except = edits.flatMap(({ details }) => details.only ?? []);
  const callers = byOwner(claims.filter(({ kind, path }) => kind === 'call' && !path));
  const others =
    callers.length > 0
      ? callers.map((own) => stretchOf(own, { except, uncertain: callers.length > 1 ? 'overlap' : undefined }))
      : byOwner(claims.filter(({ kind }) => kind === 'job')).map((own) => stretchOf(own, { except, uncertain: 'job' }));
  // A conversation in a project that lies inside or around this one has its change sets there.
  return [...edits, ...others].filter(({ root }) => root === project.root);
}

function byOwner(claims: Claim[]): [Claim, ...Claim[]][] {
  const groups = new Map<string, [Claim, ...Claim[]]>();
  for (const claim of claims) {
    const { conversation } = claim.owner;
    groups.set(conversation, [claim, ...(groups.get(conversation) ?? [])]);
  }
  return [...groups.values()];
}

function stretchOf(claims: [Claim, ...Claim[]], details: Details): Stretch {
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
