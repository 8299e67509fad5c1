// Works out which of the changes between two checkpoints an open change set owns, and how surely.
import type { ChangeSet, Details, GitChanges, IgnoredChange } from '../../../storage/change-sets.ts';
import { type Name, parentsOf } from '../../../system/names.ts';
import { contentOf } from '../plumbing/git.ts';
import { databaseOf, databasesAmong, filesOfDatabase } from '../snapshots/databases.ts';
import type { Folder } from '../snapshots/folder.ts';
import { isCopy } from '../snapshots/project.ts';
import type { Sidecar } from '../snapshots/sidecar.ts';
import { type Delta, NO_DELTA, namesIn, type Snapshot, scopeOf } from '../snapshots/snapshot.ts';
import { type Claim, fileOf } from './claims.ts';
import { type CallEvidence, judge, judgeRepository, QUICK_MS, type Verdict } from './evidence.ts';
import { GitComparer, type GitFindings, withVersions } from './git-changes.ts';
import { GitCommands } from './git-commands.ts';
import { asChange, type IgnoredChanges, ignoredChangesBetween, withWholeDatabases } from './ignored-changes.ts';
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

/** Whose an interval's changes are. */
interface Judgement {
  verdicts: Map<Name, Verdict>;
  /** The call's share of what happened to the repositories. */
  repositories: GitChanges[];
  /** The entry of the call. */
  entry: number | null;
}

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
    const period = {
      since: open.started,
      wasCommitting: this.witness.committingTest(open.conversation),
      ownsEveryCommit: isCopy(open) || (!open.details.uncertain && endedAt - open.started < QUICK_MS),
      squashed: () => new GitCommands(this.witness.commandOf([open.entry, ...(open.details.calls ?? [])])).squashed,
    };
    const git = await this.#git.compare(before.sidecar, after.sidecar, whole.changes, period);
    // The change set starts from the files as others' commits alone would have left them.
    const base = git.versions.size > 0 && (await withVersions(archive, before.snapshot, git.versions, after.snapshot));
    const delta = base ? await archive.delta(base, after.snapshot) : whole;
    const ignored = await this.#ignoredChangesOf(open, interval);

    const ignoredDelta = {
      ...NO_DELTA,
      changes: ignored.changes.map(asChange),
      skipped: [...ignored.lost, ...ignored.altered],
    };
    const [files, ignoredFiles] = await Promise.all([
      observe(root, delta, endedAt),
      observe(root, ignoredDelta, endedAt),
    ]);
    const observed = [...ignoredFiles.map((each) => ({ ...each, isIgnored: true })), ...files];
    const { verdicts, entry, repositories } = await this.#judge(open, interval, observed, git);

    const parts = [...new Set([...(repositories.length > 0 ? (['own'] as const) : []), ...verdicts.values()])];
    return parts
      .filter((verdict) => verdict !== 'other')
      .map((verdict) => ({
        entry: verdict === 'own' ? entry : open.entry,
        before: (base || before.snapshot).id,
        details: {
          uncertain: verdict === 'own' ? undefined : verdict,
          job: verdict === 'job' ? open.details.job : undefined,
          ...shareOf(delta, ignored, (name) => verdicts.get(name) === verdict),
          ...(verdict === 'own' && repositories.length > 0 && { repositories }),
        },
      }))
      .map((part) => (part.details.ignored ? withIgnoredState(part, interval) : part));
  }

  /** A new ignored file is left out, unless a file tool wrote it, it replaces one that a call deleted, or it is an older database's log. */
  async #ignoredChangesOf(open: ChangeSet, { before, after, claims }: Interval): Promise<IgnoredChanges> {
    const { root, project } = this.folder;
    const { changes, ...unheld } = await ignoredChangesBetween(root, before.sidecar.ignored, after.sidecar.ignored);
    const written = new Set(claimsOf(open, claims).flatMap((claim) => fileOf(project, claim) ?? []));
    for (const { name, to } of changes) if (!to) this.#deleted.add(name);
    const isLeftOut = ({ name, from }: IgnoredChange) => !from && !written.has(name) && !this.#deleted.has(name);
    const leftOut = new Set(changes.filter(isLeftOut).map(({ name }) => name));
    const wanted = changes
      .filter(({ name }) => !leftOut.has(databaseOf(name)))
      .map((change): IgnoredChange => (written.has(change.name) ? { ...change, byFileTool: true } : change));
    return { changes: wanted, ...unheld };
  }

  /** Starts from what the open change set claims, weighs the evidence of its call, and then adds the doubts. */
  async #judge(open: ChangeSet, interval: Interval, observed: Observed[], git: GitFindings): Promise<Judgement> {
    const { only, left, uncertain } = open.details;
    const inScope = claimedAmong(observed, open.details, interval.unreported);
    const needsEvidence = !only && !isCopy(open) && (inScope.length > 0 || git.changes.length > 0);
    const late = uncertain === 'job' ? claimsOf(open, interval.nextClaims).find(({ isLate }) => isLate) : undefined;
    let judgement: Judgement = {
      verdicts: new Map(inScope.map(({ name }) => [name, uncertain ?? 'own'])),
      repositories: only || uncertain ? [] : git.changes,
      entry: open.entry,
    };
    if (needsEvidence && late) judgement = this.#judgeLateCall(late, inScope, git);
    else if (needsEvidence && !uncertain) judgement = await this.#judgeCall(open, interval, inScope, git);

    const { verdicts } = judgement;
    if (needsEvidence) {
      const files = observed.filter(({ isIgnored }) => !isIgnored);
      doubt(verdicts, await movedIn(this.folder, files, late ? late.since - QUICK_MS : open.started), 'moved');
    }
    if (!only) doubt(verdicts, git.entangled, 'git');
    if (left) doubt(verdicts, changedSince(left, inScope), 'gap');
    spreadToNewDirectories(verdicts, inScope);
    spreadOverDatabases(verdicts);
    return judgement;
  }

  async #judgeCall(open: ChangeSet, interval: Interval, observed: Observed[], git: GitFindings): Promise<Judgement> {
    const evidence = await this.#evidenceOf(open, interval, git);
    const verdicts = judge(observed, evidence);
    const hadJob = await claimsOf(open, interval.claims).find(({ kind }) => kind === 'job')?.holds;
    for (const [name, verdict] of verdicts) if (verdict === 'other' && hadJob) verdicts.set(name, 'job');
    return { verdicts, repositories: judgeRepositories(git, evidence), entry: open.entry };
  }

  /** For the time before an outside agent reported a call. What is not the call's may be a job's. */
  #judgeLateCall(late: Claim, observed: Observed[], git: GitFindings): Judgement {
    const command = this.witness.commandOf([late.entry]);
    const evidence = { command, isQuick: false, quiet: [], canWrite: () => true, ...this.#circumstances(git) };
    const own = new Set(lateChanges(observed, late, evidence));
    const verdicts = new Map<Name, Verdict>(observed.map(({ name }) => [name, own.has(name) ? 'own' : 'job']));
    return { verdicts, repositories: judgeRepositories(git, evidence), entry: late.entry };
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

  #circumstances({ stashed, restaged, committed }: GitFindings) {
    return {
      isPersons: (name) => this.#persons.has(name),
      isStashed: (name) => stashed.has(name),
      isRestaged: (name) => restaged.has(name),
      committedAt: (name) => committed.get(name),
    } satisfies Partial<CallEvidence>;
  }
}

function claimedAmong(observed: Observed[], { only, except, left }: Details, unreported: Set<Name>): Observed[] {
  const isInScope = scopeOf({ only, except });
  return observed.filter(
    ({ name, isIgnored }) =>
      isInScope(name) && !unreported.has(name) && (!left || isIgnored || Object.hasOwn(left, name)),
  );
}

const judgeRepositories = ({ changes, indexTimes }: GitFindings, call: CallEvidence): GitChanges[] =>
  changes.flatMap((each) => judgeRepository(each, indexTimes.get(each.top), call));

function doubt(verdicts: Map<Name, Verdict>, names: Iterable<Name>, why: Verdict): void {
  for (const name of names) if (verdicts.get(name) === 'own') verdicts.set(name, why);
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

/** The files of a database get one verdict, so that they are taken back together. */
function spreadOverDatabases(verdicts: Map<Name, Verdict>): void {
  for (const database of databasesAmong(verdicts.keys())) {
    const files = filesOfDatabase(database).filter((name) => verdicts.has(name));
    const distinct = new Set(files.map((name) => verdicts.get(name)));
    if (distinct.size === 1) continue;
    const verdict = [...distinct].find((each) => each !== 'own' && each !== 'other') ?? 'save';
    for (const name of files) verdicts.set(name, verdict);
  }
}

/** The details that say which of an interval's changes a part holds. */
function shareOf(delta: Delta, ignored: IgnoredChanges, isIn: (name: Name) => boolean): Details {
  const all = [...new Set([...namesIn(delta), ...delta.skipped])];
  const only = all.filter(isIn);
  const except = all.filter((name) => !isIn(name));
  const changes = ignored.changes.filter(({ name }) => isIn(name));
  const lost = ignored.lost.filter(isIn);
  const altered = ignored.altered.filter(isIn);
  return {
    ...(except.length > 0 && (except.length < only.length ? { except } : { only })),
    ...(changes.length > 0 && { ignored: changes }),
    ...(lost.length > 0 && { lost: lost.slice(0, MAX_LOST) }),
    ...(altered.length > 0 && { altered: altered.slice(0, MAX_LOST) }),
  };
}

const withIgnoredState = (part: Part, { before, after }: Interval): Part => ({
  ...part,
  details: {
    ...part.details,
    ignored: withWholeDatabases(part.details.ignored ?? [], before.sidecar.ignored, after.sidecar.ignored),
    sidecars: [before.sidecar.id, after.sidecar.id],
  },
});
