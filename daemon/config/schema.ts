import * as z from 'zod';
import { engines } from '../../protocol/methods/machines.ts';
import { modes } from '../../protocol/modes.ts';
import { HOST_FORMS, isHostPattern } from './hosts.ts';
import { faultOf, type RuleDecision } from './rules.ts';

const words = z.array(z.string());

const command = z.array(z.string()).min(1);
const price = z.number().nonnegative();

const rules = (decision: RuleDecision) =>
  words
    .superRefine((list, context) => {
      for (const rule of list) {
        const fault = faultOf(rule, decision);
        if (fault) context.addIssue({ code: 'custom', message: `has the rule "${rule}", which ${fault}` });
      }
    })
    .default([]);

const apis = ['chat', 'responses', 'messages', 'gemini', 'ollama'] as const;
export type Api = (typeof apis)[number];

const ProviderSettings = z.strictObject({
  api: z.enum(apis).optional(),
  base_url: z.string().min(1).optional(),
  api_key_env: z
    .string()
    .regex(/^\$?[A-Za-z_]\w*$/, 'must be the name of a variable, not the key itself')
    .transform((name) => name.replace('$', ''))
    .optional(),
  api_key_cmd: command.optional(),
  api_key_bearer: z.boolean().optional(),
  headers: z
    .record(
      z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
      z.string().regex(/^[\t -~]*$/, 'must be one line of ASCII characters'),
    )
    .optional(),
  retries: z.int().min(0).max(100).optional(),
  stall_timeout: z.number().positive().max(86_400).optional(),
});

const ModelSettings = z
  .strictObject({
    context: z.int().positive().optional(),
    max_output: z.int().positive().optional(),
    vision: z.boolean().optional(),
    input_price: price.optional(),
    output_price: price.optional(),
    cached_price: price.optional(),
    cache_write_price: price.optional(),
    extra_body: z.record(z.string(), z.unknown()).optional(),
  })
  .refine(
    (model) =>
      Object.keys(model).every((key) => !key.endsWith('_price')) ||
      (model.input_price !== undefined && model.output_price !== undefined),
    'needs both input_price and output_price, or no price at all',
  );
export type ModelSettings = z.infer<typeof ModelSettings>;

const McpSettings = z.strictObject({
  command: words.optional(),
  url: z.string().optional(),
  env: z.record(z.string(), z.string()).optional(),
  headers: z.record(z.string(), z.string()).optional(),
  timeout: z.number().positive().optional(),
  oauth: z
    .strictObject({
      client_id: z.string(),
      client_secret: z.string(),
      callback_port: z.int().min(1).max(65535),
      scope: z.string(),
    })
    .partial()
    .optional(),
});

const AgentSettings = z.strictObject({
  command: command.optional(),
  env: z.record(z.string(), z.string()).optional(),
  terminals: z.boolean().optional(),
  stall_timeout: z.number().positive().max(86_400).optional(),
});

/** The engine's program would take one that begins with a dash for an option. */
const operand = z.string().regex(/^[^\s-]\S*$/, 'must be one word, which does not begin with a dash');

const MachineSettings = z
  .strictObject({
    engine: z.enum(engines),
    image: operand,
    setup: z.string().optional(),
    cpus: z.number().positive().optional(),
    memory: z
      .string()
      .regex(/^\d+(\.\d+)? ?[MG]i?B?$/i, 'must be a size such as "512M" or "4G"')
      .optional(),
    network: z.boolean().default(false),
    start_timeout: z.number().positive().max(86_400).default(300),
    context: z.string().min(1).optional(),
    namespace: operand.optional(),
    pod: z.string().min(1).optional(),
  })
  .refine(
    ({ engine, context, namespace, pod }) => engine === 'kubernetes' || !(context || namespace || pod),
    'has context, namespace or pod, which are only for kubernetes',
  );
export type MachineSettings = z.infer<typeof MachineSettings>;

const ownName = z
  .string()
  .toLowerCase()
  .regex(/^[\w.-]+$/);

/** `Anthropic/Some-Model` is `anthropic/Some-Model`. The model's own name goes to the provider as it is. */
const foldProvider = (id: string) => id.replace(/^[^/]*\/\s*/, (provider) => provider.replace(/\s/g, '').toLowerCase());

export const Config = z.strictObject({
  model: z.string().optional(),
  mode: z.enum(modes).default('ask'),
  notify: words.optional(),
  providers: z.record(ownName, ProviderSettings).default({}),
  models: z.record(z.string().overwrite(foldProvider).includes('/'), ModelSettings).default({}),
  rules: z.strictObject({ allow: rules('allow'), ask: rules('ask'), deny: rules('deny') }).prefault({}),
  setup: z.strictObject({ claude: z.boolean().default(true) }).prefault({}),
  sandbox: z
    .strictObject({
      // Unset is `ask`, except that a question which nobody sees is not waited on for long.
      network: z.literal([true, false, 'ask']).optional(),
      hosts: z.array(z.string().refine(isHostPattern, `must be ${HOST_FORMS}`)).default([]),
      writable: words.default([]),
      hidden: words.default([]),
      ports: z.array(z.int().min(1).max(65535)).default([]),
    })
    .prefault({}),
  shell: z
    .strictObject({
      // A relative path would run whatever each project has there, without approval.
      init: z.array(z.string().regex(/^~?\//, 'must begin with / or ~/')).default([]),
    })
    .prefault({}),
  keys: z.strictObject({ terminal: z.string().default('ctrl+]'), menu: z.string().default('ctrl+q') }).prefault({}),
  mcp: z.record(z.string(), McpSettings).default({}),
  agents: z.record(ownName, AgentSettings).default({}),
  machines: z.record(ownName, MachineSettings).default({}),
});
export type Config = z.infer<typeof Config>;
