import { UsageError } from '../../base/errors.ts';
import type { requestMethods } from '../../protocol/methods/requests.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import type { RequestInfo } from '../../protocol/shapes/request.ts';
import { loadConfig } from '../config/load.ts';
import { realDirectory } from '../core/directories.ts';
import { judge } from '../policy/modes.ts';
import { rulesOf } from '../policy/rules/rules.ts';
import { requirePerson } from '../runs/guard.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function requestHandlers(services: Services): HandlersOf<typeof requestMethods> {
  const { requests, conversations, control, store, paths } = services;

  async function respond<T>(prefix: string, caller: Caller, what: string, record: (id: string, person: string) => T) {
    await requirePerson(services, caller, what);
    const { id, conversation } = requests.find(prefix);
    return control.resumeAfter(conversation, caller, () => record(id, personOf(caller)));
  }

  return {
    'request.list'({ conversation }) {
      if (conversation === undefined) return requests.list();
      const { id } = conversations.resolve({ conversation });
      const isFor = (request: RequestInfo) =>
        conversations.delegationChain(request.conversation).some((link) => link.id === id);
      return requests.list().filter(isFor);
    },

    async 'request.get'({ request, caller }) {
      await requirePerson(services, caller, 'Answering');
      return requests.find(request);
    },

    'request.approve': ({ request, caller, always = false, rules }) =>
      respond(request, caller, 'Approving', (id, person) => ({
        granted: requests.approve(id, person, always && (rules ?? true)),
      })),

    async 'request.deny'({ request, caller, reason }) {
      await respond(request, caller, 'Denying', (id, person) => requests.deny(id, person, reason));
      return null;
    },

    async 'request.answer'({ request, caller, secret }) {
      await respond(request, caller, 'Answering', (id, person) => requests.answer(id, person, secret));
      return null;
    },

    'rule.list': ({ project }) => store.requests.rules(project && realDirectory(project)),

    'rule.remove'({ rules, project }) {
      const directory = realDirectory(project);
      const saved = store.requests.rules();
      const doomed = rules.flatMap((name) => {
        const named = saved.filter((it) => String(it.id) === name || (it.rule === name && it.project === directory));
        if (named.length > 0) return named;
        throw new UsageError(`No saved rule "${name}". \`agt rules ls\` lists them; others are in ${paths.config}.`);
      });
      store.transaction(() => {
        for (const { id } of doomed) store.requests.deleteRule(id);
      });
      return [...new Set(doomed)];
    },

    async 'rule.check'({ command, caller: { cwd, env } }) {
      const workspace = realDirectory(cwd);
      const conversation = {
        id: '',
        workspace,
        origin: null,
        machine: null,
        mode: 'ask',
        term: null,
        permissions: null,
      } as const;
      const config = loadConfig(paths);
      const rules = rulesOf(services, { conversation, config, env });
      const verdict = await judge(
        { kind: 'command', command, cwd: workspace, sandboxed: false, path: env.PATH ?? '' },
        {
          paths,
          store,
          env,
          conversation,
          config,
          rules,
          mode: 'ask',
          lineage: [],
          skillFolders: () => [],
          isGuardFile: async () => false,
        },
      );
      const reason = verdict.decision === 'ask' ? [verdict.why] : [verdict.why, `by ${verdict.by}`];
      return { verdict: verdict.decision, reason: reason.filter(Boolean).join(', ') };
    },
  };
}

/** Who answered, as far as their environment tells. */
function personOf({ env }: Caller): string {
  const host = env.SSH_CONNECTION?.split(' ')[0];
  const name = [env.SUDO_USER ?? env.USER ?? env.LOGNAME, host && `from ${host}`].filter(Boolean).join(' ');
  return name ? `a person (${name})` : 'a person';
}
