import { type } from 'node:os';
import { isRemote } from '../core/copy-roots.ts';
import type { Scope } from '../core/scope.ts';
import type { Resources } from '../resources/resources.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { type Piece, setupPieces } from './setup-prompt.ts';
import type { Situation } from './situation.ts';

/** For a model with this window in tokens. It holds nothing that changes from step to step, so providers can cache it. */
export type SystemPrompt = (window: number | null, situation: Situation) => string;

export function systemPrompt(scope: Scope, resources: Resources, canDelegate: boolean): SystemPrompt {
  const { conversation, redact } = scope;
  const workspace = shownWorkspace(conversation);
  const role = redact(
    `You are agt, a coding agent in real terminals that a person may watch and share. Workspace: ${workspace} (${isRemote(conversation) ? 'Linux' : type()}). Use the tools to finish the task, check the result, then answer briefly.`,
  );
  const delegated =
    conversation.kind === 'delegate' && 'Another agent gave you this task, and will see only your final answer.';
  const setups = new Map<number | null, string>();
  const setupFor = (window: number | null) => {
    const wanted = ({ kind }: Piece) => kind !== 'agent' || canDelegate;
    const pieces = () => setupPieces(resources, workspace, window, redact).filter(wanted);
    const text =
      setups.get(window) ??
      pieces()
        .map(({ text }) => text)
        .join('')
        .trim();
    setups.set(window, text);
    return text;
  };
  return (window, situation) =>
    [
      role,
      Object.values(situation).join('\n'),
      delegated,
      setupFor(window),
      redact(scope.conversation.instructions ?? ''),
    ]
      .filter(Boolean)
      .join('\n\n');
}
