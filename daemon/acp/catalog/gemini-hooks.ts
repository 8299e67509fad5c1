// Gemini runs no `BeforeTool` hook when it is driven over ACP, so agt runs the person's on the calls that it asks about.
import { z } from 'zod';
import { AgtError, attempt } from '../../../base/errors.ts';
import type { Action } from '../../core/action.ts';
import type { Reported } from '../calls.ts';
import type { SkippedHook } from './row.ts';

const Handler = z.object({ name: z.string().optional(), command: z.string(), timeout: z.number().default(60_000) });
const Group = z.object({ matcher: z.string().default(''), hooks: z.array(Handler) });
const Settings = z.object({
  hooks: z.object({ BeforeTool: z.array(Group).default([]) }).prefault({}),
  hooksConfig: z.object({ enabled: z.boolean().default(true), disabled: z.array(z.string()).default([]) }).prefault({}),
});

/** The tools that a call may be of, each with its input. Gemini tells neither, and its two edit tools look alike. */
function toolsOf({ kind, title, content }: Reported, action: Action): Record<string, object> {
  if (action.kind === 'command') return { run_shell_command: { command: action.command } };
  if (action.kind === 'read') return { read_file: { file_path: action.path } };
  if (kind === 'fetch') return { web_fetch: { prompt: title } };
  const diff = content?.find((part) => part.type === 'diff');
  if (!diff) return {};
  const { path: file_path, oldText, newText } = diff;
  return {
    write_file: { file_path, content: newText },
    replace: { file_path, old_string: oldText ?? '', new_string: newText },
  };
}

const matches = (matcher: string, tool: string) =>
  matcher.trim() === '*' || (attempt(() => new RegExp(matcher.trim()).test(tool)) ?? false);

export function beforeToolHooks(settings: unknown, settingsFile: string) {
  const { data, error } = Settings.safeParse(settings);
  if (!data)
    throw new AgtError(
      `${error.issues[0]?.path.join('.')} in ${settingsFile} is wrong. Mend it, and then \`agt resume\`.`,
    );
  const { enabled, disabled } = data.hooksConfig;
  const groups = enabled ? data.hooks.BeforeTool : [];
  return (call: Reported, action: Action, cwd: string): SkippedHook[] =>
    groups.flatMap(({ matcher, hooks }) => {
      const [tool_name, tool_input] =
        Object.entries(toolsOf(call, action)).find(([tool]) => matches(matcher, tool)) ?? [];
      if (!tool_name) return [];
      const timestamp = new Date().toISOString();
      const input = {
        session_id: '',
        transcript_path: '',
        cwd,
        hook_event_name: 'BeforeTool',
        timestamp,
        tool_name,
        tool_input,
      };
      const env = { GEMINI_PROJECT_DIR: cwd, GEMINI_CWD: cwd, CLAUDE_PROJECT_DIR: cwd };
      return hooks
        .filter(({ name, command }) => !disabled.includes(name ?? command))
        .map(({ command, timeout }) => ({ text: command, seconds: timeout / 1000, input: JSON.stringify(input), env }));
    });
}
