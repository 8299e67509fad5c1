import type { Entry } from './shapes/entry.ts';

/** An entry's text as the model gets it. */
export function textForModel(entry: Entry): string {
  if (entry.type !== 'user' || !entry.prepared) return entry.text;
  return entry.prepared.blocked ? '' : (entry.prepared.text ?? entry.text);
}

/** The JSON in an answer to `--schema`. Models fence it, whatever they are told. */
export const jsonIn = (answer: string): string =>
  (/^```(?:json)?[ \t]*\r?\n(.*?)\r?\n```\s*$/ims.exec(answer)?.[1] ?? answer).trim();
