import { UsageError } from '../../base/errors.ts';
import type { Params } from '../../protocol/methods/index.ts';
import type { Attachment } from '../../protocol/shapes/attachment.ts';
import type { Conversation } from '../../storage/conversations.ts';
import { realDirectory } from '../core/directories.ts';
import { serverNames } from '../mcp/definitions.ts';
import { checkToolNames } from '../tools/toolbox.ts';
import { setUpFor } from './guard.ts';
import { removeConversations } from './removal.ts';
import type { Runs } from './runs.ts';
import type { RunServices } from './services.ts';

/** Makes a conversation and starts its first run. If either fails, nothing is left behind. */
export async function openConversation(
  services: RunServices,
  runs: Runs,
  { prompt, name, workspace, tools, copy, options, caller }: Params<'conversation.create'>,
  progress: (text: string) => void,
  attachments?: Attachment[],
): Promise<Conversation> {
  const directory = realDirectory(caller.cwd, workspace);
  if (copy && options?.term)
    throw new UsageError("--copy and --term do not go together: the person's terminal is not in the copy.");
  const setup = await setUpFor(services, runs, caller, options);
  if (tools) checkToolNames(tools, services.tools, serverNames(services, setup.config, caller.env, directory));
  const conversation = services.conversations.create({
    ...setup.settings,
    name: name ?? null,
    workspace: directory,
    tools: tools?.join() ?? null,
  });
  try {
    if (copy || conversation.machine) {
      await services.workspaces.moveToCopy(conversation, progress, await services.terminals.driverOf(caller));
    }
    if (prompt !== undefined) runs.send(conversation.id, prompt, setup, attachments);
  } catch (error) {
    await removeConversations(services, runs, [conversation], true).catch(services.log);
    throw error;
  }
  return conversation;
}
