// The few facts that spare a model its first steps. The system prompt states them once, and notices bring changes.
import { opendir } from 'node:fs/promises';
import { visibleLine } from '../../base/visible.ts';
import type { NewEntry, StoredEntry } from '../../storage/entries.ts';
import type { Scope } from '../core/scope.ts';
import { isSandboxed } from '../sandbox/locate.ts';
import { textOf } from '../workspaces/plumbing/names.ts';
import { runProgram } from '../workspaces/plumbing/program.ts';

/** A sentence or two for each topic. */
export type Situation = Record<string, string>;

export interface Deadline {
  seconds: number;
  /** Milliseconds since 1970. */
  at: number;
}

const MAX_LISTING_LENGTH = 400;
const MAX_NAMES_READ = 500;
const GIT_TIMEOUT_MS = 2000;
/** The share of its time at which a run is told to finish. */
const LAST_STRETCH = 0.25;
/** What goes without saying, unless something else was said before. */
const USUAL: Situation = { time: 'This run has no time limit.', branch: 'There is no git branch.' };

/** What may change at any step. */
export function presentSituation(scope: Scope, deadline: Deadline | undefined, now = new Date()): Situation {
  const localTime = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);
  return {
    mode: describeMode(scope),
    people:
      scope.onRequest === 'deny'
        ? 'Nobody can answer you: what needs approval or a password is refused.'
        : 'A person answers approvals and password prompts.',
    date: `Today is ${localTime.toISOString().slice(0, 10)}.`,
    ...(deadline && { time: describeDeadline(deadline, now.getTime()) }),
  };
}

function describeMode({ conversation, config }: Scope): string {
  const { mode } = conversation;
  if (mode === 'yolo') return 'Mode: yolo. Commands run unasked and unconfined.';
  if (mode === 'read-only') return 'Mode: read-only. Only what reads the workspace runs.';
  if (!isSandboxed(conversation)) return `Mode: ${mode}. Commands that do more than read need approval.`;
  const network = config.sandbox.network ? 'with' : 'without';
  return `Mode: auto. Commands run unasked in a sandbox ${network} network, which can write /tmp and the workspace, but not .git.`;
}

function describeDeadline({ seconds, at }: Deadline, now: number): string {
  const last = Math.ceil(seconds * LAST_STRETCH);
  return at - now > last * 1000
    ? `This run is stopped after ${seconds} s.`
    : `Under ${last} s are left before this run is stopped. Finish up.`;
}

/** Asked as a run starts. A model that switches branches during it knows that it has. */
export async function branchOf(workspace: string): Promise<Situation> {
  const options = { cwd: workspace, timeout: GIT_TIMEOUT_MS, mayFail: true };
  const result = await runProgram('git', ['symbolic-ref', '--quiet', '--short', 'HEAD'], options).catch(() => {});
  if (result?.code === 1) return { branch: 'The git HEAD is detached.' };
  return result?.code === 0 ? { branch: `Git branch: ${visibleLine(textOf(result.output))}` } : {};
}

/** Asked once, so it is never brought up to date. */
export async function filesOf(workspace: string): Promise<Situation> {
  const names: string[] = [];
  for await (const entry of await opendir(workspace).catch(() => [])) {
    if (entry.name !== '.git') names.push(visibleLine(entry.name) + (entry.isDirectory() ? '/' : ''));
    if (names.length === MAX_NAMES_READ) break;
  }
  const isHidden = (name: string) => Number(name.startsWith('.'));
  const listing = names.sort((a, b) => isHidden(a) - isHidden(b) || (a < b ? -1 : 1)).join(', ');
  const shown =
    listing.length > MAX_LISTING_LENGTH
      ? `${listing.slice(0, listing.lastIndexOf(', ', MAX_LISTING_LENGTH))}, …`
      : listing;
  return { files: `Top-level files at the start: ${shown || 'none'}` };
}

/** The notices that take a model from what it has been told, in its `prompt` and its `transcript`, to the `present`. */
export function noticesOfChanges(
  prompt: Situation,
  transcript: readonly StoredEntry[],
  present: Situation,
): NewEntry[] {
  const told = { ...USUAL, ...prompt };
  for (const entry of transcript) if (entry.type === 'notice' && entry.topic) told[entry.topic] = entry.text;
  return Object.entries({ ...USUAL, ...present })
    .filter(([topic, text]) => told[topic] !== text)
    .map(([topic, text]) => ({ type: 'notice', kind: 'situation', level: 'info', for_model: true, topic, text }));
}
