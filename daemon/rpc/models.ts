import type { modelMethods } from '../../protocol/methods/models.ts';
import { loadConfig } from '../config/load.ts';
import { providerNames } from '../models/provider.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function modelHandlers({ models, paths }: Services): HandlersOf<typeof modelMethods> {
  return {
    'model.list': ({ caller, offline }) => models.list(loadConfig(paths), caller.env, offline),
    'model.default': async ({ caller, offline }) => {
      const config = loadConfig(paths);
      return { model: await models.defaultId(config, caller.env, offline), providers: providerNames(config) };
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
