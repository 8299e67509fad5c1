import * as z from 'zod';
import { Caller } from '../shapes/conversation.ts';
import { method, nothing } from './define.ts';

const ModelInfo = z
  .object({
    id: z.string().describe('`PROVIDER/MODEL`'),
    context: z.number().nullable(),
    input_price: z.number().nullable().describe('USD per million tokens'),
    output_price: z.number().nullable(),
  })
  .meta({ id: 'Model' });
export type ModelInfo = z.infer<typeof ModelInfo>;

const KeySource = z
  .object({
    provider: z.string(),
    source: z.string().nullable().describe("a variable's name, `api_key_cmd` or `agt login`"),
  })
  .meta({ id: 'KeySource' });

const offline = z.boolean().optional().describe('ask no provider');

export const modelMethods = {
  'model.list': method(
    'Usable models.',
    { caller: Caller, offline },
    z.object({ models: z.array(ModelInfo), notes: z.array(z.string()) }),
  ),
  'model.default': method(
    'The model that a new conversation would get, if any is set up, and the providers that take a key.',
    { caller: Caller, offline },
    z.object({
      model: z.string().nullable(),
      providers: z.array(z.string()),
      agents: z.array(z.string()).describe('the outside agents that are installed'),
    }),
  ),
  'model.check': method(
    "Throws unless this is a provider's model that can be used. It asks the model nothing.",
    { model: z.string().min(1), caller: Caller },
    nothing,
  ),
  'key.list': method(
    'Every provider, and where its key would come from. It runs no command and asks no server.',
    { caller: Caller },
    z.array(KeySource),
  ),
  'key.find': method('The same for one provider.', { provider: z.string(), caller: Caller }, KeySource),
  'key.save': method("Stores a provider's key.", { provider: z.string(), key: z.string() }, nothing),
  'key.remove': method(
    "Drops a provider's stored key. Returns whether there was one.",
    { provider: z.string() },
    z.boolean(),
  ),
  'config.keys': method(
    'The `[keys]` table, defaults included.',
    {},
    z.object({ terminal: z.string(), menu: z.string() }),
  ),
};
