import * as z from 'zod';
import { nearest } from '../../base/nearest.ts';
import { isTable } from '../../base/tables.ts';
import { Mistake } from './mistakes.ts';

/** Trims text, and folds the case of the keys and words that `schema` knows. Throws at a key that it does not. */
export function tidy(value: unknown, schema: z.core.$ZodType, path: PropertyKey[] = []): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    return tidy(value, schema.unwrap(), path);
  }
  if (schema instanceof z.ZodUnknown) return value;
  if (typeof value === 'string') return schema instanceof z.ZodEnum ? value.trim().toLowerCase() : value.trim();
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item, index) => tidy(item, schema.element, [...path, index]));
  }
  if (!isTable(value) || !(schema instanceof z.ZodObject || schema instanceof z.ZodRecord)) return value;

  const table = new Map<string, unknown>();
  for (const [written, item] of Object.entries(value)) {
    const at = [...path, written];
    const [key, itemSchema] = schema instanceof z.ZodObject ? fieldOf(schema, written, at) : nameIn(schema, written);
    if (table.has(key)) throw new Mistake(at, 'is set twice, in different spellings', 'Remove one.');
    table.set(key, tidy(item, itemSchema, at));
  }
  return Object.fromEntries(table);
}

function nameIn({ keyType, valueType }: z.ZodRecord, written: string): [string, z.core.$ZodType] {
  return [String(z.safeParse(keyType, written.trim()).data ?? written), valueType];
}

function fieldOf({ shape }: z.ZodObject, written: string, at: PropertyKey[]): [string, z.core.$ZodType] {
  const key = written.trim().toLowerCase();
  if (Object.hasOwn(shape, key)) return [key, shape[key]];
  throw new Mistake(at, 'is not a setting', advice(key, Object.keys(shape), at.length > 1));
}

function advice(key: string, known: string[], inTable: boolean): string {
  if (key === 'api_key') return 'Keys stay out of this file: use `agt login`, api_key_env or api_key_cmd.';
  if (inTable && ['model', 'mode', 'notify'].includes(key)) return 'Move it above the first [table].';
  const guess = nearest(key, known);
  return guess ? `Did you mean ${guess}?` : `The settings here are ${known.join(', ')}.`;
}
