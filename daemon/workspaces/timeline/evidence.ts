// Whether a change during a call is the call's. docs/workspaces.md has these rules as a table.
import { basename, extname } from 'node:path';
import type { Doubt } from '../../../protocol/shapes/doubt.ts';
import type { GitChanges } from '../../../storage/change-sets.ts';
import { type Name, nameOf, parentsOf } from '../../../system/names.ts';
import { GitCommands } from './git-commands.ts';

/** People seldom save in so short a time, and most of an agent's edits take less. */
export const QUICK_MS = 2_000;
/** File times come from a clock that lags by up to a tick. */
export const CLOCK_LAG_MS = 20;
/** A command's last writes can trail the shell's word that it has ended. */
const TRAILING_MS = 250;

/** How many files must change together to be a program's doing. */
const GROUP_SIZE = 3;
/** Any files count as one group if they change in a burst this short, with a pause on either side. */
const BURST = { spanMs: 300, pauseMs: 100 };
/** Files of one kind count as a group within this time. A compiler makes new files more slowly than a formatter edits. */
const ALIKE_MS = { created: 6_000, edited: 500 };

const MANIFESTS =
  /^(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|.+\.lock|Cargo\.toml|go\.(mod|sum)|pyproject\.toml|Pipfile|Gemfile|composer\.json|deno\.json|pubspec\.yaml|Package\.resolved|packages\.lock\.json)$/;

/** A file or directory that changed. */
export interface Observation {
  name: Name;
  /** `structural` is what no editor's save is: a deletion, a rename, a link, a mode, a directory or an empty file. */
  kind: 'created' | 'edited' | 'structural';
  /** When the file last changed, if that is known. For a deletion, when its directory did. */
  changedAt?: number;
  /** Its modification time, which is earlier if it was written elsewhere and then moved into place. */
  writtenAt?: number;
  /** The outermost directory around it that is new too. */
  newDirectory?: Name;
  isIgnored?: boolean;
}

export interface CallEvidence {
  command: string;
  isQuick: boolean;
  /** When the command ended, if that was well before the checkpoint, as while no daemon ran. */
  ended?: number;
  /** The periods in which the call's processes wrote nothing. */
  quiet: [number, number][];
  canWrite(name: Name): boolean;
  /** Whether the person has changed the file during this run. */
  isPersons(name: Name): boolean;
  /** Whether the file is in a stash entry that came or went meanwhile. */
  isStashed(name: Name): boolean;
  /** Whether the file's entry in the index changed meanwhile. */
  isRestaged?(name: Name): boolean;
  /** The second in which a commit with changes to the file was made or left meanwhile, if one was. */
  committedAt?(name: Name): number | undefined;
}

/** The call's own, certainly somebody else's, or uncertain. */
export type Verdict = 'own' | 'other' | Doubt;

export function judge(observations: Observation[], call: CallEvidence): Map<Name, Verdict> {
  const words = wordsOf(call.command);
  const isNamed = ({ name }: Observation) => [name, ...tailsOf(name)].some((path) => words.has(path));
  const isQuiet = (at: number | undefined) => wasQuiet(call, at);
  const commands = new GitCommands(call.command);
  const stagedByOthers = new Set(
    observations
      .filter((each) => call.isRestaged?.(each.name) && !commands.canStage(each.name) && !isNamed(each))
      .flatMap(({ name }) => [name, ...parentsOf(name).map((parent) => `${parent}/`)]),
  );
  const isInOthersCommit = ({ name }: Observation) => {
    const at = call.committedAt?.(name);
    return at !== undefined && (!commands.movesHead || wasQuiet(call, at, 1000));
  };

  const firstVerdict = (observation: Observation): Verdict | undefined => {
    const { name, kind, changedAt = 0, writtenAt } = observation;
    if (!call.canWrite(name)) return 'other';
    if (call.ended !== undefined && changedAt > call.ended + TRAILING_MS) {
      // The command may have changed it first.
      return kind === 'structural' || isNamed(observation) ? 'gap' : 'other';
    }
    // A log or a database that the person's server keeps writing changes during quick calls too.
    if (observation.isIgnored && kind === 'edited' && call.isPersons(name) && !isNamed(observation)) return 'save';
    if (call.isQuick) return 'own';
    if (call.isStashed(name) && !words.has('stash')) return 'git';
    if (isInOthersCommit(observation) && !isNamed(observation)) return 'git';
    if (stagedByOthers.has(name)) return 'git';
    if (kind === 'structural') return 'own';
    return call.isPersons(name) || (isQuiet(changedAt) && isQuiet(writtenAt)) ? 'save' : undefined;
  };

  const verdicts = new Map<Name, Verdict>();
  const open: Observation[] = [];
  for (const observation of observations) {
    const verdict = firstVerdict(observation);
    if (verdict) verdicts.set(observation.name, verdict);
    else open.push(observation);
  }
  // A manifest and its lock file would otherwise make a group with any save beside them.
  const isManifest = ({ name }: Observation) => MANIFESTS.test(basename(name));
  const together = changedTogether(open.filter((each) => !isManifest(each)));
  for (const each of open) {
    const isOwn = together.has(each) || isNamed(each) || isManifest(each);
    verdicts.set(each.name, isOwn ? 'own' : 'save');
  }
  return verdicts;
}

/** The call's share of what happened to a repository, whose index was last written at `indexTime`. In doubt, none. */
export function judgeRepository(changes: GitChanges, indexTime: number | undefined, call: CallEvidence): GitChanges[] {
  if (call.isQuick) return [changes];
  const commands = new GitCommands(call.command);
  const { movedFrom, left = [] } = commands.movesHead ? changes : {};
  const index = wasQuiet(call, indexTime)
    ? []
    : changes.index.filter(({ name }) => commands.canStage(changes.top + name));
  const { pushed, dropped } = commands.changesStash ? changes : { pushed: [], dropped: [] };
  const isAny = movedFrom || left.length + index.length + pushed.length + dropped.length > 0;
  return isAny ? [{ ...changes, movedFrom, left, index, pushed, dropped }] : [];
}

/** Whether the call wrote nothing at a time that is known to within `spanMs`. */
const wasQuiet = ({ quiet }: CallEvidence, at: number | undefined, spanMs = 0): boolean =>
  at !== undefined && quiet.some(([from, to]) => from <= at && at + spanMs + CLOCK_LAG_MS <= to);

/** `b/c` and `c`, for `a/b/c`. A command may name a file from any directory. */
const tailsOf = (path: Name): Name[] => parentsOf(path).map((parent) => path.slice(parent.length + 1));

/** A command's words and quoted strings. An absolute path stands for its tails. */
function wordsOf(command: string): Set<Name> {
  const text = nameOf(command);
  const quoted = [...text.matchAll(/'([^'\n]+)'|"([^"\n]+)"/g)].map(([, single, double]) => single ?? double ?? '');
  const words = [...quoted, ...text.split(/[\s'"`=;:|&<>(),]+/)].map((word) => word.replace(/^(\.\.?\/)+/, ''));
  return new Set(words.flatMap((word) => (word.startsWith('/') ? tailsOf(word) : word)));
}

type Timed = Observation & { changedAt: number };

/**
 * The files that changed in a group. Nearness in time is not enough, since a build that writes without a pause would
 * then claim every save. So a long group must also be of one kind, such as new `.o` files.
 */
function changedTogether(observations: Observation[]): Set<Observation> {
  const inOrder = observations
    .filter((each): each is Timed => each.changedAt !== undefined)
    .sort((a, b) => a.changedAt - b.changedAt);
  const series = seriesAmong(inOrder);
  const together = new Set<Observation>(series.flat());
  // A burst in the course of a longer series says nothing about the odd file in it.
  const ongoing = new Set(series.filter((files) => spanOf(files) > BURST.spanMs).flat());
  for (const burst of burstsOf(inOrder)) {
    if (isShortGroup(burst) && !burst.some((each) => ongoing.has(each))) for (const each of burst) together.add(each);
  }
  return together;
}

/** For each kind of file, those that changed soon before or after enough others of that kind. */
function seriesAmong(inOrder: Timed[]): Timed[][] {
  const byKind = new Map<string, { all: Timed[]; grouped: Set<Timed> }>();
  for (const each of inOrder) {
    const limit = each.kind === 'created' ? ALIKE_MS.created : ALIKE_MS.edited;
    for (const kind of kindsOf(each)) {
      const alike = byKind.get(kind) ?? { all: [], grouped: new Set() };
      byKind.set(kind, alike);
      alike.all.push(each);
      const group = alike.all.slice(-GROUP_SIZE);
      if (group.length === GROUP_SIZE && spanOf(group) <= limit) for (const member of group) alike.grouped.add(member);
    }
  }
  return [...byKind.values()].map(({ grouped }) => [...grouped]);
}

/** New files are alike only in one part of the project: `lib/a.d.ts` says nothing about `src/b.ts`. */
function kindsOf({ name, kind, newDirectory }: Observation): string[] {
  if (kind === 'edited') return [`edited ${extname(name)}`];
  const [part = ''] = parentsOf(name);
  return [`created ${part}/*${extname(name)}`, ...(newDirectory ? [`below ${newDirectory}`] : [])];
}

function burstsOf(inOrder: Timed[]): Timed[][] {
  const bursts: Timed[][] = [];
  for (const each of inOrder) {
    const burst = bursts.at(-1);
    if (burst && each.changedAt - (burst.at(-1)?.changedAt ?? 0) <= BURST.pauseMs) burst.push(each);
    else bursts.push([each]);
  }
  return bursts;
}

const spanOf = (inOrder: Timed[]): number => (inOrder.at(-1)?.changedAt ?? 0) - (inOrder[0]?.changedAt ?? 0);

const isShortGroup = (burst: Timed[]): boolean => burst.length >= GROUP_SIZE && spanOf(burst) <= BURST.spanMs;
