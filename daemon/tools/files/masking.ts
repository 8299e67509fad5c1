// What the file tools keep from the model of a file's text.
import { basename } from 'node:path';
import { decode } from '../../../system/encoding.ts';
import { type Finder, finderOf, merged, type Secret } from '../../core/redact.ts';
import { isSecretFile } from '../../core/secret-files.ts';
import type { Span } from '../../core/secret-patterns.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import { Scan } from '../../secrets/scan.ts';
import { toLf } from './line-ends.ts';
import type { FileContext, Target } from './target.ts';

/** Plain data, so that a worker thread can be given it. */
export interface Masking {
  secrets: Secret[];
  /** The name of a secret file, all of whose doubtful values are masked too. */
  secretFile?: string | undefined;
}

/** Returns a function that says where the file's text, with LF line ends, is to be masked. */
export function finderFor({ secrets, secretFile }: Masking): Finder {
  const find = finderOf(secrets);
  return (text) =>
    byLines(text, [...find(text), ...(secretFile === undefined ? [] : new Scan(secretFile, text).spans)]);
}

/** A secret of several lines leaves a placeholder on each, so that lines keep their numbers. */
const byLines = (text: string, spans: Span[]): Span[] =>
  merged(spans).flatMap(({ start, end }) =>
    [...text.slice(start, end).matchAll(/[^\n]+/g)].map(({ index, 0: line }) => ({
      start: start + index,
      end: start + index + line.length,
    })),
  );

/** In `auto` nobody is asked before a secret file is read, so no value in it is shown that could be a secret. */
export function secretFileOf(
  core: FileContext,
  { scope }: ToolCall,
  given: string,
  target: Target,
): string | undefined {
  if (core.conversations.strictestMode(scope.conversation.id) !== 'auto') return undefined;
  // A link's own name counts too: `.env` may point to `config/development`.
  const path = [`/${target.inside ?? target.shown}`, basename(given)].find(isSecretFile);
  return path && basename(path);
}

/** `given` is the model's own name for `target`. */
export async function maskingOf(core: FileContext, call: ToolCall, given: string, target: Target): Promise<Masking> {
  const { redact } = call.scope;
  if (isSecretFile(target.shown) || isSecretFile(given)) await redact.refresh({ text: `${target.shown} ${given}` });
  return { secrets: redact.secrets(), secretFile: secretFileOf(core, call, given, target) };
}

/** Whether a file is text in which every line is understood, so that its secrets can be masked. */
export function canMask(name: string, bytes: Uint8Array): boolean {
  const text = decode(bytes);
  return text !== undefined && new Scan(name, toLf(text)).isUnderstood;
}
