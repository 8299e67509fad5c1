import * as z from 'zod';
import { AgtError } from '../../../base/errors.ts';
import { inTheWay } from '../../../protocol/host.ts';
import { isWithin } from '../../../system/paths.ts';
import { isRemote } from '../../core/copy-roots.ts';
import { ownerOf } from '../../core/terminal-keys.ts';
import { locate, privateTmp } from '../../sandbox/locate.ts';
import { SandboxedCode } from '../../sandbox/outside.ts';
import type { AgentSide } from '../../terminals/agent-side.ts';
import { defineTool, type Tool } from '../tool.ts';
import { boundedText, refusePlaceholder, terminal, timeout } from './arguments.ts';
import { intoCommand } from './foreign-command.ts';

const DEFAULT_SECONDS = 120;
const MAX_REASON_LENGTH = 1000;

export const bashTool = (agent: AgentSide): Tool =>
  defineTool({
    name: 'bash',
    effect: 'command',
    aliases: {
      tool: [
        'shell',
        'shell_command',
        'exec_command',
        'execute_bash',
        'execute_command',
        'run_command',
        'run_shell_command',
        'run_terminal_cmd',
      ],
      arguments: {
        command: ['cmd', 'script'],
        workdir: ['cwd', 'directory', 'dir_path', 'working_dir', 'working_directory'],
        run_in_background: ['background', 'is_background'],
      },
    },
    translate: intoCommand,
    description:
      'Run a command or script in a persistent shell on a real terminal (default "main"; a new name opens one); cd and variables persist. Returns when it ends, wants input or serves a port, or after timeout seconds (120), which kills nothing. sandbox:false with a reason asks to run it outside a sandbox.',
    input: z.object({
      command: boundedText.refine(
        (text) => !text.includes('\0'),
        'holds a NUL, which no shell takes. Write it as \\0 for printf',
      ),
      terminal,
      timeout,
      sandbox: z.boolean().optional(),
      reason: z.string().max(MAX_REASON_LENGTH).optional(),
    }),

    async needs({ command, terminal, sandbox, reason }, call) {
      refusePlaceholder(command);
      await agent.openIfNew(call.scope, terminal);
      const ready = await agent.ready(call, terminal);
      const { foreground, cwd, notes, exports, key, prompted } = ready;
      if (sandbox === false && notes.sandboxed && !isRemote(call.scope.conversation)) {
        if (!reason?.trim()) throw new AgtError('sandbox: false needs a reason, which the person is shown. Add one.');
        if (isWithin(privateTmp(call.scope.conversation.id), locate(call.scope.conversation, cwd).real)) {
          throw new AgtError(`${cwd} exists only in the sandbox. cd to the workspace first.`);
        }
        const finder = new SandboxedCode(call.scope.conversation, call.scope.env);
        const runs = await finder.list(finder.read(command, cwd), cwd);
        return {
          kind: 'command' as const,
          command,
          cwd,
          sandboxed: false,
          path: notes.path,
          leavesSandbox: { reason, runs },
        };
      }
      if (foreground) throw new AgtError(inTheWay(ready));
      // What a person's rc files did to PATH is not known.
      // Nor is it known while `[shell] init` still runs.
      const pathChanged = 'PATH' in exports || !ownerOf(key) || (!prompted && call.scope.config.shell.init.length > 0);
      return { kind: 'command' as const, command, cwd, sandboxed: notes.sandboxed, path: notes.path, pathChanged };
    },

    async run({ command, terminal, timeout = DEFAULT_SECONDS }, call, permit) {
      if (!permit) throw new Error('The command was not allowed.');
      const { cwd, sandboxed, leavesSandbox } = permit.action;
      const script = permit.script ?? command;
      const outside = leavesSandbox && (await agent.openOutside(call, cwd, leavesSandbox.runs.length > 0));
      const target = { terminal: outside ?? terminal, seconds: timeout };
      return agent.run(call, target, { shown: command, script, cwd, sandboxed });
    },

    recover: ({ terminal, timeout = DEFAULT_SECONDS }, call) =>
      agent.rejoin(call, { terminal: agent.outsideOf(call) ?? terminal, seconds: timeout }),
  });
