import { readFile, realpath, stat } from 'node:fs/promises';
import { type } from 'node:os';
import { join } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import type { Scope } from '../core/scope.ts';
import type { Situation } from './situation.ts';

/** About 8,000 tokens, paid for at every step. */
const MAX_INSTRUCTIONS = 32_000;
const MAX_INSTRUCTION_BYTES = 1024 * 1024;

/** For a model with this window in tokens. It holds nothing that changes from step to step, so providers can cache it. */
export type SystemPrompt = (window: number | null, situation: Situation) => string;

export async function systemPrompt(
  { conversation, redact }: Scope,
  directory: string,
  shownAs: string,
): Promise<SystemPrompt> {
  const role = redact(
    `You are agt, a coding agent in real terminals that a person may watch and share. Workspace: ${shownAs} (${type()}). Use the tools to finish the task, check the result, then answer briefly.`,
  );
  const delegated =
    conversation.kind === 'delegate' && 'Another agent gave you this task, and will see only your final answer.';
  const instructions = redact((await readInstructions(directory)) ?? '');
  return (window, situation) =>
    [
      role,
      Object.values(situation).join('\n'),
      delegated,
      instructions && `The project's AGENTS.md:\n\n${fit(instructions, window)}`,
    ]
      .filter(Boolean)
      .join('\n\n');
}

/** No summary shrinks the system prompt. A character for each token of the window fills about a quarter of it. */
function fit(instructions: string, window: number | null): string {
  const most = Math.min(MAX_INSTRUCTIONS, window ?? Infinity);
  return instructions.length > most
    ? `${instructions.slice(0, most)}\n[Cut here. Read the file for the rest.]`
    : instructions;
}

async function readInstructions(workspace: string): Promise<string | undefined> {
  try {
    const path = await realpath(join(workspace, 'AGENTS.md'));
    // As a link, it could send any of the person's files to the provider unasked.
    if (!isWithin(workspace, path) || !/\.(md|mdc|txt)$/i.test(path)) return undefined;
    const file = await stat(path);
    if (!file.isFile()) return undefined;
    if (file.size > MAX_INSTRUCTION_BYTES) return '[Too big to include. Read the parts that you need.]';
    return (await readFile(path, 'utf8')).replaceAll('\r\n', '\n').trim();
  } catch {
    return undefined;
  }
}
