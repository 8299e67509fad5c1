import { AgtError } from '../../base/errors.ts';
import type { Params } from '../../protocol/methods/index.ts';
import type { setupMethods } from '../../protocol/methods/setup.ts';
import { forgetSandboxed, sandboxedAround } from '../../system/sandboxed-places.ts';
import { inventory } from '../agent/inventory.ts';
import { loadConfig } from '../config/load.ts';
import { realDirectory } from '../core/directories.ts';
import { redactor } from '../core/redact.ts';
import { Resources } from '../resources/resources.ts';
import { consentTo } from '../resources/trust.ts';
import { requirePerson } from '../runs/guard.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function setupHandlers(services: Services): HandlersOf<typeof setupMethods> {
  const { conversations, models, paths } = services;

  function look({ conversation: reference, directory = '.', caller }: Params<'setup.list'>) {
    const config = loadConfig(paths);
    const { env, keys } = models.separateKeys(config, caller.env);
    const conversation =
      reference === undefined
        ? { workspace: realDirectory(caller.cwd, directory), origin: null, context_size: null }
        : conversations.resolve({ conversation: reference });
    const resources = new Resources(services, { conversation, config, env });
    const shown = conversation.origin ?? conversation.workspace;
    return {
      resources,
      list: () => inventory(resources, { config, redact: redactor(keys, env) }, shown, conversation.context_size),
    };
  }

  return {
    'setup.list': (where) => look(where).list(),

    async 'setup.trust'({ digests, trust, ...where }) {
      await requirePerson(services, where.caller, 'Trusting a project');
      const { resources } = look(where);
      const gaps = [...resources.rules().gaps, ...resources.hooks().gaps];
      // Whoever trusts a project counts on its guards, so from now on they are asked in place of those that cannot run.
      const counted = gaps.map((gap) => consentTo('gap', gap));
      const implied = trust ? counted.map((consent) => resources.trust.identify(consent).digest) : [];
      const waivers = gaps.map((gap) => consentTo('waiver', gap));
      resources.trust.record([...resources.needingTrust, ...counted, ...waivers], [...digests, ...implied], trust);
      return look(where)
        .list()
        .filter(({ digest, waiver }) => digest ?? waiver);
    },

    async 'setup.vouch'(where) {
      await requirePerson(services, where.caller, 'Vouching for files');
      const { runs, sandbox, terminals } = services;
      const directories = sandboxedAround(look(where).resources.project);
      const users = sandbox.holders.conversationsIn(directories);
      for (const id of users) {
        if (runs.active(id) || (await terminals.jobsOf(id)) === 'some')
          throw new AgtError(
            `The sandbox of ${id} is still at work there. Stop it, and close its terminals with \`agt term close\`.`,
          );
      }
      for (const id of users) await terminals.retire(id).then(() => sandbox.release(id));
      forgetSandboxed(directories);
      return directories;
    },

    async 'setup.revoke'(where) {
      await requirePerson(services, where.caller, 'Revoking trust');
      return look(where).resources.trust.revoke();
    },
  };
}
