// Works out which of the changes between two checkpoints an open change set owns, and how surely.
import type { ChangeSet, Details, IgnoredChange } from '../../../storage/change-sets.ts';
import { type Name, parentsOf } from '../../../system/names.ts';
import { contentOf } from '../plumbing/git.ts';
import type { Folder } from '../snapshots/folder.ts';
import { isCopy } from '../snapshots/project.ts';
import type { Sidecar } from '../snapshots/sidecar.ts';
import { type Delta, NO_DELTA, namesIn, type Snapshot, scopeOf } from '../snapshots/snapshot.ts';
import { type Claim, fileOf } from './claims.ts';
import { type CallEvidence, judge, namesGit, QUICK_MS, type Verdict } from './evidence.ts';
import { GitComparer, type GitFindings, withVersions } from './git-changes.ts';
import { asChange, ignoredChangesBetween } from './ignored-changes.ts';
import { movedIn, type Observed, observe } from './observations.ts';
import type { Witness } from './witness.ts';

/** An outside agent's command may have run for this long by the time that agt has its report. */
const REPORT_LAG_MS = 600;

/** `make clean` can delete thousands. These many are enough to name. */
const MAX_LOST = 100;

export interface Checkpoint {
  snapshot: Snapshot;
  sidecar: Sidecar;
}

/** The time between two checkpoints. */
export interface Interval {
  before: Checkpoint;
  after: Checkpoint;
  endedAt: number;
  /** The claims that stood meanwhile. There are none for an interval that an earlier daemon began. */
  claims: Claim[];
  /** The claims that stand afterwards. */
  nextClaims: Claim[];
  /** Files whose changes the watcher missed, so that they may be from any time. */
  unreported: Set<Name>;
}

/** One of the change sets that an open one ends as. */
export type Part = Pick<ChangeSet, 'entry' | 'before' | 'details'>;

/** Closes the change sets of one directory. It remembers what earlier intervals showed, for as long as runs go on there. */
export class Closer {
  readonly #git: GitComparer;
  /** The files that changed while no conversation had a claim. */
  readonly #persons = new Set<Name>();
  /** The ignored files that a call deleted. */
  readonly #deleted = new Set<Name>();

  constructor(
    private readonly folder: Folder,
    private readonly witness: Witness,
  ) {
    this.#git = new GitComparer(folder);
  }

  /** For an interval that no change set covers. */
  async notePersonsChanges({ before, after }: Interval): Promise<void> {
    const { archive, root } = this.folder;
    const { changes } = await archive.delta(before.snapshot, after.snapshot);
    const ignored = await ignoredChangesBetween(root, before.sidecar.ignored, after.sidecar.ignored);
    for (const { name } of [...changes, ...ignored.changes]) this.#persons.add(name);
  }

  /** One part for the certain changes, and one for each kind of doubt. None if the change set owns nothing. */
  async close(open: ChangeSet, interval: Interval): Promise<Part[]> {
    const { archive, root } = this.folder;
    const { before, after, endedAt } = interval;
    if (before.snapshot.id === after.snapshot.id && before.sidecar.id === after.sidecar.id) return [];
    const whole = await archive.delta(before.snapshot, after.snapshot);
    const git = await this.#git.compare(before.sidecar, after.sidecar, whole.changes, open.started);
    // The change set starts from the files as others' commits alone would have left them.
    const base = git.versions.size > 0 && (await withVersions(archive, before.snapshot, git.versions, after.snapshot));
    const delta = base ? await archive.delta(base, after.snapshot) : whole;
    const ignored = await this.#ignoredChangesOf(open, interval);

    const ignoredDelta = { ...NO_DELTA, changes: ignored.changes.map(asChange), skipped: ignored.lost };
    const [files, ignoredFiles] = await Promise.all([
      observe(root, delta, endedAt),
      observe(root, ignoredDelta, endedAt),
    ]);
    const observed = [...ignoredFiles.map((each) => ({ ...each, isIgnored: true })), ...files];
    const { verdicts, entry, ranGit } = await this.#judge(open, interval, observed, git);
    const gitChanges = ranGit ? git.changes : [];

    const parts = [...new Set([...(gitChanges.length > 0 ? (['own'] as const) : []), ...verdicts.values()])];
    return parts
      .filter((verdict) => verdict !== 'other')
      .map((verdict) => ({
        entry: verdict === 'own' ? entry : open.entry,
        before: (base || before.snapshot).id,
        details: {
          uncertain: verdict === 'own' ? undefined : verdict,
          job: verdict === 'job' ? open.details.job : undefined,
          ...shareOf(delta, ignored, (name) => verdicts.get(name) === verdict),
          ...(verdict === 'own' && gitChanges.length > 0 && { repositories: gitChanges }),
        },
      }))
      .map((part) => (part.details.ignored ? withSidecars(part, interval) : part));
  }

  /** A new ignored file is left out, unless a file tool wrote it, or it replaces one that a call deleted. */
  async #ignoredChangesOf(open: ChangeSet, { before, after, claims }: Interval) {
    const { root, project } = this.folder;
    const { changes, lost } = await ignoredChangesBetween(root, before.sidecar.ignored, after.sidecar.ignored);
    const written = new Set(claimsOf(open, claims).flatMap((claim) => fileOf(project, claim) ?? []));
    for (const { name, to } of changes) if (!to) this.#deleted.add(name);
    const wanted = changes
      .map((change): IgnoredChange => (written.has(change.name) ? { ...change, byFileTool: true } : change))
      .filter(({ name, from, byFileTool }) => from || byFileTool || this.#deleted.has(name));
    return { changes: wanted, lost };
  }

  /** `ranGit` is whether what happened to the repositories is the call's doing too. `entry` is that of the call. */
  async #judge(open: ChangeSet, interval: Interval, observed: Observed[], git: GitFindings) {
    const { only, except, left, uncertain } = open.details;
    const isInScope = scopeOf({ only, except });
    const inScope = observed.filter(
      ({ name, isIgnored }) =>
        isInScope(name) && !interval.unreported.has(name) && (!left || isIgnored || Object.hasOwn(left, name)),
    );
    const verdicts = new Map<Name, Verdict>(inScope.map(({ name }) => [name, uncertain ?? 'own']));
    const doubt = (names: Iterable<Name>, why: Verdict) => {
      for (const name of names) if (verdicts.get(name) === 'own') verdicts.set(name, why);
    };
    let { entry } = open;
    let ranGit = !only && !uncertain;

    if (!only && !isCopy(open) && (inScope.length > 0 || git.changes.length > 0)) {
      const late = uncertain === 'job' ? claimsOf(open, interval.nextClaims).find(({ isLate }) => isLate) : undefined;
      if (late) {
        const evidence = this.#lateEvidence(late, git);
        for (const name of lateChanges(inScope, late, evidence)) verdicts.set(name, 'own');
        entry = late.entry;
        ranGit = namesGit(evidence.command);
      } else if (!uncertain) {
        const evidence = await this.#evidenceOf(open, interval, git);
        const judged = judge(inScope, evidence);
        const hadJob = await claimsOf(open, interval.claims).find(({ kind }) => kind === 'job')?.holds;
        for (const [name, verdict] of judged) verdicts.set(name, verdict === 'other' && hadJob ? 'job' : verdict);
        ranGit = evidence.isQuick || namesGit(evidence.command);
      }
      const files = observed.filter(({ isIgnored }) => !isIgnored);
      doubt(await movedIn(this.folder, files, late ? late.since - QUICK_MS : open.started), 'moved');
    }
    if (!only) doubt(git.entangled, 'git');
    if (left) doubt(changedSince(left, inScope), 'gap');
    spreadToNewDirectories(verdicts, inScope);
    return { verdicts, entry, ranGit };
  }

  async #evidenceOf(open: ChangeSet, interval: Interval, git: GitFindings): Promise<CallEvidence> {
    const { root, entry, started, details } = open;
    const { calls = [] } = details;
    const claims = claimsOf(open, interval.claims).filter(({ kind, path }) => kind === 'call' && !path);
    const isRecovered = claims.length === 0;
    const span = { root, entry, calls, began: started, checkpointAt: interval.endedAt, isRecovered };
    return {
      ...(await this.witness.evidenceOf(span)),
      ...this.#circumstances(git),
      canWrite: (name) => isRecovered || claims.some(({ canWrite }) => canWrite?.(root, name) ?? true),
    };
  }

  #lateEvidence({ entry }: Claim, git: GitFindings): CallEvidence {
    const command = this.witness.commandOf([entry]);
    return { command, isQuick: false, quiet: [], canWrite: () => true, ...this.#circumstances(git) };
  }

  #circumstances({ stashed }: GitFindings): Pick<CallEvidence, 'isPersons' | 'isStashed'> {
    return { isPersons: (name) => this.#persons.has(name), isStashed: (name) => stashed.has(name) };
  }
}

const claimsOf = ({ conversation }: ChangeSet, claims: Claim[]): Claim[] =>
  claims.filter(({ owner }) => owner.conversation === conversation);

/** What a call did before it was reported: all of the last moment's changes, and earlier ones as for a long call. */
function lateChanges(observed: Observed[], { since }: Claim, evidence: CallEvidence): Name[] {
  const within = (ms: number) => observed.filter(({ changedAt = since }) => changedAt >= since - ms);
  const verdicts = [
    ...judge(within(QUICK_MS), evidence),
    ...judge(within(REPORT_LAG_MS), { ...evidence, isQuick: true }),
  ];
  return verdicts.flatMap(([name, verdict]) => (verdict === 'own' ? name : []));
}

/** The files that no longer hold what the calls left, since the daemon died before it had stored that. */
const changedSince = (left: NonNullable<Details['left']>, observed: Observed[]): Name[] =>
  observed
    .filter(
      ({ name, change, isIgnored }) => change && !isIgnored && left[name] !== (change.to ? contentOf(change.to) : null),
    )
    .map(({ name }) => name);

/** A directory that was made for somebody else's file is theirs too. */
function spreadToNewDirectories(verdicts: Map<Name, Verdict>, observed: Observed[]): void {
  const made = observed.filter(({ newDirectory, change }) => newDirectory && change);
  const directoriesOf = ({ name }: Observed) => parentsOf(name).map((parent) => `${parent}/`);
  const withOwnFiles = new Set(made.filter(({ name }) => verdicts.get(name) === 'own').flatMap(directoriesOf));
  for (const file of made) {
    const verdict = verdicts.get(file.name) ?? 'own';
    for (const name of directoriesOf(file))
      if (verdicts.has(name) && !withOwnFiles.has(name)) verdicts.set(name, verdict);
  }
}

/** The details that say which of an interval's changes a part holds. */
function shareOf(
  delta: Delta,
  ignored: { changes: IgnoredChange[]; lost: Name[] },
  isIn: (name: Name) => boolean,
): Details {
  const all = [...new Set([...namesIn(delta), ...delta.skipped])];
  const only = all.filter(isIn);
  const except = all.filter((name) => !isIn(name));
  const changes = ignored.changes.filter(({ name }) => isIn(name));
  const lost = ignored.lost.filter(isIn);
  return {
    ...(except.length > 0 && (except.length < only.length ? { except } : { only })),
    ...(changes.length > 0 && { ignored: changes }),
    ...(lost.length > 0 && { lost: lost.slice(0, MAX_LOST) }),
  };
}

const withSidecars = (part: Part, { before, after }: Interval): Part => ({
  ...part,
  details: { ...part.details, sidecars: [before.sidecar.id, after.sidecar.id] },
});
