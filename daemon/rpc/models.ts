import type { modelMethods } from '../../protocol/methods/models.ts';
import { installedAgents } from '../acp/agents.ts';
import { namesAgent } from '../config/agents.ts';
import { loadConfig } from '../config/load.ts';
import { providerNames } from '../models/provider.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function modelHandlers({ models, paths }: Services): HandlersOf<typeof modelMethods> {
  return {
    async 'model.list'({ caller, offline }) {
      const config = loadConfig(paths);
      const listing = await models.list(config, caller.env, offline);
      const agents = installedAgents(config, caller.env).map((id) => ({
        id,
        context: null,
        input_price: null,
        output_price: null,
      }));
      return { ...listing, models: [...listing.models, ...agents] };
    },
    async 'model.default'({ caller, offline }) {
      const config = loadConfig(paths);
      const model =
        config.model && namesAgent(config.model, config)
          ? config.model
          : await models.defaultId(config, caller.env, offline);
      return { model, providers: providerNames(config), agents: installedAgents(config, caller.env) };
    },
    async 'model.check'({ model, caller }) {
      await models.open(model, loadConfig(paths), caller.env);
      return null;
    },
    'key.list': ({ caller }) => {
      const config = loadConfig(paths);
      return providerNames(config).map((provider) => models.keySource(provider, config, caller.env));
    },
    'key.find': ({ provider, caller }) => models.keySource(provider, loadConfig(paths), caller.env),
    'key.save': ({ provider, key }) => {
      models.saveKey(provider, key, loadConfig(paths));
      return null;
    },
    'key.remove': ({ provider }) => models.removeKey(provider, loadConfig(paths)),
    'config.keys': () => loadConfig(paths).keys,
  };
}
