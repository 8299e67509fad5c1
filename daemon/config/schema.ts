import * as z from 'zod';
import { modes } from '../../protocol/modes.ts';

const words = z.array(z.string());

export const Config = z.strictObject({
  model: z.string().optional(),
  mode: z.enum(modes).default('ask'),
  notify: words.optional(),
  rules: z.strictObject({ allow: words.default([]), ask: words.default([]), deny: words.default([]) }).prefault({}),
  sandbox: z
    .strictObject({
      network: z.boolean().default(false),
      writable: words.default([]),
      hidden: words.default([]),
      ports: z.array(z.int().min(1).max(65535)).default([]),
    })
    .prefault({}),
  keys: z.strictObject({ terminal: z.string().default('ctrl+]') }).prefault({}),
  mcp: z
    .record(
      z.string(),
      z.strictObject({
        command: words.optional(),
        url: z.string().optional(),
        env: z.record(z.string(), z.string()).optional(),
        headers: z.record(z.string(), z.string()).optional(),
        timeout: z.number().positive().optional(),
      }),
    )
    .default({}),
});
export type Config = z.infer<typeof Config>;
