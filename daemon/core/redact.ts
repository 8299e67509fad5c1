import type { Environment } from '../../base/environment.ts';
import { type Span, spansOf, wellKnownSecrets } from './secret-patterns.ts';
import { isDistinct, secretsIn, type Variables } from './secret-values.ts';

// Joined here so that agt's file tools can still write this file.
export const placeholder = ['[agt', 'redacted]'].join(':');

/** A line of a key file this long is secret by itself. */
const MIN_LINE = 20;
/** Of a shorter secret, too little is the same in every base64 text that holds it. */
const MIN_ENCODED = 12;
/** Longer than a signed token, and well within what a regular expression can hold. */
const MAX_WRAPPED = 2000;
/** Each spelling is one more search of every result. A real project and environment have a few hundred. */
const MAX_KNOWN = 10_000;

/** One spelling of a secret, or what `besideName` makes. */
export type Secret = string;

/** No name or value holds it. */
const SEPARATOR = '\0';

/** A secret that is too short or too common to replace everywhere, and is replaced only where it follows its name. */
export const besideName = (name: string, value: string): Secret => name + SEPARATOR + value;

/** Text in which secret files may be named, such as a command or its output. */
export interface Mentions {
  text: string;
  /** Where relative paths start. By default, at the workspace. */
  cwd?: string | undefined;
}

export interface Redactor {
  /** Replaces every known secret, and any well-known kind of token, with the placeholder. */
  (text: string): string;
  /** Replaces only the secrets that it has been given or has learnt. */
  known(text: string): string;
  /** Adds the secret-looking values of these variables, such as those that a shell has exported. */
  learn(variables: Variables): void;
  /** Learns what the secret files hold now. Await it before text that a program wrote is cut, stored or sent. */
  refresh(mentions?: Mentions): Promise<void>;
  /** What it replaces, for `redactorOf` in a worker thread. */
  secrets(): Secret[];
}

function addTo(learnt: Set<Secret>, secrets: Secret[]): void {
  for (const secret of secrets) if (learnt.size < MAX_KNOWN) learnt.add(secret);
}

/** Adds the secret-looking values of these variables to `learnt`, in every spelling. */
export const learn = (learnt: Set<Secret>, variables: Variables): void =>
  addTo(learnt, secretsIn(variables).flatMap(spellings));

/**
 * It knows `keys`, the secret-looking values of `env`, and all of `learnt`, which other redactors may share.
 * `inFiles` gives the secrets that are in files now.
 */
export function redactor(
  keys: string[],
  env: Environment,
  learnt = new Set<Secret>(),
  inFiles: (mentions?: Mentions) => Promise<Secret[]> = async () => [],
): Redactor {
  // Kept apart, so that a model cannot crowd the keys out by exporting many secrets of its own.
  const given = [...keys.map((key) => key.trim()), ...secretsIn(env)].flatMap(spellings).slice(0, MAX_KNOWN);
  learn(learnt, env);
  const secrets = () => [...new Set([...given, ...learnt])];
  let compiled: { size: number; find: Finder } | undefined;

  function findKnown(text: string) {
    if (compiled?.size !== learnt.size) compiled = { size: learnt.size, find: knownFinderOf(secrets()) };
    return compiled.find(text);
  }
  const find = withPatterns(findKnown);
  return Object.assign((text: string) => mask(text, find(text)), {
    secrets,
    known: (text: string) => mask(text, findKnown(text)),
    learn: (variables: Variables) => learn(learnt, variables),
    refresh: async (mentions?: Mentions) => addTo(learnt, await inFiles(mentions)),
  });
}

export function redactorOf(secrets: Secret[]): (text: string) => string {
  const find = finderOf(secrets);
  return (text) => mask(text, find(text));
}

/** Says where a text holds secrets. */
export type Finder = (text: string) => Span[];

export const finderOf = (secrets: Secret[]): Finder => withPatterns(knownFinderOf(secrets));

const withPatterns =
  (find: Finder): Finder =>
  (text) => [...find(text), ...wellKnownSecrets(text)];

function knownFinderOf(secrets: Secret[]): Finder {
  const searches = secrets.map((secret) => {
    const at = secret.indexOf(SEPARATOR);
    const value = secret.slice(at + 1);
    return { name: secret.slice(0, Math.max(at, 0)), value, unwrapped: value.replaceAll('\n', '') };
  });
  return (text) => {
    const joined = text.replaceAll('\n', '');
    const present = searches.filter(({ name, unwrapped }) => joined.includes(unwrapped) && text.includes(name));
    return present.flatMap(({ name, value }) => occurrences(text, name, value));
  };
}

const escaped = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

function occurrences(text: string, name: string, value: string): Span[] {
  if (value.length > MAX_WRAPPED) {
    const spans: Span[] = [];
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length))
      spans.push({ start: at, end: at + value.length });
    return spans;
  }
  // A full-screen program breaks a long line itself, wherever the screen ends.
  const secret = `(?<secret>${[...value].map(escaped).join('\\n?')})`;
  return spansOf(text, new RegExp(name ? `${escaped(name)}[ \\t"'\`:=>]{1,40}${secret}(?!\\w)` : secret, 'dg'));
}

/** The spans in order, with those that overlap joined. */
export function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && start < last.end) last.end = Math.max(last.end, end);
    else if (start < end) result.push({ start, end });
  }
  return result;
}

/** `text` with the placeholder in place of each span. */
export function mask(text: string, spans: Span[]): string {
  let result = '';
  let copied = 0;
  for (const { start, end } of merged(spans)) {
    result += text.slice(copied, start) + placeholder;
    copied = end;
  }
  return result + text.slice(copied);
}

/** A secret as it is, inside JSON, a URL or base64, and line by line. None, if ordinary text could hold it. */
export function spellings(secret: string): Secret[] {
  if (!isDistinct(secret) || secret.includes(SEPARATOR)) return [];
  const lines = secret.split(/\r?\n/).filter((line) => line.length >= MIN_LINE && !line.startsWith('-----'));
  const inUrl = encodeURIComponent(Buffer.from(secret).toString());
  return [...new Set([secret, JSON.stringify(secret).slice(1, -1), inUrl, ...inBase64(secret), ...lines])];
}

/** base64 takes three bytes at a time, so the whole groups of a secret have three spellings, by where it begins. */
function inBase64(secret: string): string[] {
  const bytes = Buffer.from(secret);
  if (bytes.length < MIN_ENCODED || bytes.length > MAX_WRAPPED) return [];
  return [0, 1, 2].map((start) => bytes.toString('base64', start, bytes.length - ((bytes.length - start) % 3)));
}

/** Whether text holds the placeholder, and so must not be written to a file. */
export const hasPlaceholder = (text: string): boolean => text.includes(placeholder);
