import { readFile, realpath, stat } from 'node:fs/promises';
import { type } from 'node:os';
import { join, relative } from 'node:path';
import type { Conversation } from '../../storage/conversations.ts';

/** About 8,000 tokens, paid for at every step. */
const MAX_INSTRUCTIONS = 32_000;
const MAX_INSTRUCTION_BYTES = 1024 * 1024;

/** Holds nothing that changes from step to step, so that providers can cache it. */
export async function systemPrompt(conversation: Conversation, shownAs: string): Promise<string> {
  const instructions = await readInstructions(conversation.workspace);
  return [
    `You are agt, a coding agent in real terminals that a person may watch and share. Workspace: ${shownAs} (${type()}). Use the tools to finish the task, check the result, then answer briefly.`,
    conversation.kind === 'delegate' && 'Another agent gave you this task, and will see only your final answer.',
    instructions && `The project's AGENTS.md:\n\n${instructions}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

async function readInstructions(workspace: string): Promise<string | undefined> {
  try {
    const path = await realpath(join(workspace, 'AGENTS.md'));
    // As a link, it could send any of the person's files to the provider unasked.
    if (relative(workspace, path).startsWith('../') || !/\.(md|mdc|txt)$/i.test(path)) return undefined;
    const file = await stat(path);
    if (!file.isFile()) return undefined;
    if (file.size > MAX_INSTRUCTION_BYTES) return '[Too big to include. Read the parts that you need.]';
    const text = (await readFile(path, 'utf8')).replaceAll('\r\n', '\n').trim();
    return text.length > MAX_INSTRUCTIONS
      ? `${text.slice(0, MAX_INSTRUCTIONS)}\n[Cut here. Read the file for the rest.]`
      : text;
  } catch {
    return undefined;
  }
}
