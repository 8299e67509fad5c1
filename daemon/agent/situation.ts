// The few facts that spare a model its first steps. The system prompt states them once, and notices bring changes.

import { opendir } from 'node:fs/promises';
import { visibleLine } from '../../base/visible.ts';
import { onlyReads } from '../../protocol/modes.ts';
import type { NewEntry, StoredEntry } from '../../storage/entries.ts';
import { isRemote } from '../core/copy-roots.ts';
import { permissionsOf } from '../core/permissions.ts';
import type { Scope } from '../core/scope.ts';
import { isSandboxed, shownWorkspace } from '../sandbox/locate.ts';
import { currentBranch } from '../sandbox/repositories.ts';

/** A sentence or two for each topic. */
export type Situation = Record<string, string>;

export interface Deadline {
  seconds: number;
  /** Milliseconds since 1970. */
  at: number;
}

const MAX_LISTING_LENGTH = 400;
const MAX_NAMES_READ = 500;
/** The share of its time at which a run is told to finish. */
const LAST_STRETCH = 0.25;
/** What goes without saying, unless something else was said before. */
const USUAL: Situation = {
  time: 'This run has no time limit.',
  goal: 'This run has no check to pass, and its answer is free text.',
  branch: 'There is no git branch.',
  machine: "You work on the person's own computer.",
  directories: 'You may work only in the workspace.',
};

/** What may change at any step. */
export function presentSituation(scope: Scope, deadline: Deadline | undefined, now = new Date()): Situation {
  const localTime = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);
  return {
    mode: describeMode(scope),
    ...describeDirectories(scope),
    ...describeMachine(scope),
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
  if (isRemote(conversation) && !onlyReads(mode))
    return `Mode: ${mode}. Commands ${mode === 'ask' ? 'need approval' : 'run unasked'}.`;
  if (mode === 'yolo') return 'Mode: yolo. Commands run unasked and unconfined.';
  if (mode === 'read-only') return 'Mode: read-only. Only what reads the workspace runs.';
  if (mode === 'plan') {
    return 'Mode: plan. Only what reads the workspace runs. Study it, then answer with a plan for the person to approve: the steps, the files, and how to check the result.';
  }
  if (!isSandboxed(conversation)) return `Mode: ${mode}. Commands that do more than read need approval.`;
  const { network = 'ask' } = config.sandbox;
  const reach =
    network === 'ask' ? 'that asks the person for each new host' : `${network ? 'with' : 'without'} network`;
  const git = conversation.origin === null ? ', but not .git: commit with bash sandbox:false' : '';
  return `Mode: auto. Commands run unasked in a sandbox ${reach}. It can write /tmp and the workspace${git}.`;
}

function describeMachine({ conversation, config }: Scope): Situation {
  if (!isRemote(conversation)) return {};
  const reach = config.machines[conversation.machine ?? '']?.network ? 'with' : 'without';
  const reading = onlyReads(conversation.mode) ? ' No command runs there in this mode, so use read_file.' : '';
  return {
    machine: `You work in a container, ${reach} network and without root, in ${visibleLine(shownWorkspace(conversation))}. Ignored files were not copied there.${reading}`,
  };
}

function describeDirectories({ conversation }: Scope): Situation {
  const { add_dir } = permissionsOf(conversation);
  return add_dir.length > 0 ? { directories: `You may also work in ${add_dir.map(visibleLine).join(', ')}.` } : {};
}

function describeDeadline({ seconds, at }: Deadline, now: number): string {
  const last = Math.ceil(seconds * LAST_STRETCH);
  return at - now > last * 1000
    ? `This run is stopped after ${seconds} s.`
    : `Under ${last} s are left before this run is stopped. Finish up.`;
}

/** Asked as a run starts. A model that switches branches during it knows that it has. */
export function branchOf(workspace: string): Situation {
  const branch = currentBranch(workspace);
  if (branch === undefined) return {};
  return { branch: branch ? `Git branch: ${visibleLine(branch)}` : 'The git HEAD is detached.' };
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
