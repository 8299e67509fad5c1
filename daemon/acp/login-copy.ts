import { isDeepStrictEqual } from 'node:util';
import { attempt } from '../../base/errors.ts';
import { followLinks } from '../../system/links.ts';
import type { Redactor } from '../core/redact.ts';
import { fieldsOf, readPlainFile, replaceFile } from './settings.ts';

/** Claude's own limit. A login has a few kilobytes. */
const MAX_BYTES = 1024 * 1024;

/** The fields that a renewal changes. Others could do harm: opencode loads its config from a URL that a login names. */
const renewable = /(token|access|refresh)$|expir/i;

const isTable = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value);
const parsed = (text: string | undefined): unknown => attempt(() => JSON.parse(text ?? ''));

/** Some agents write in place, so a reader can find the file empty or cut short. */
const isUnfinished = (text: string | undefined) => /^\s*(\{|$)/.test(text ?? '-') && !isTable(parsed(text));

/** The person's login, with the tokens that changed from `before` to `after`. Where theirs changed too, theirs stay. */
function withRenewal(persons: unknown, before: unknown, after: unknown): Record<string, unknown> {
  const merged = fieldsOf(persons);
  const earlier = fieldsOf(before);
  for (const [name, value] of Object.entries(fieldsOf(after))) {
    const theirs = merged[name];
    if (!isTable(theirs)) {
      const isToken = renewable.test(name) && ['string', 'number'].includes(typeof value);
      if (isToken && theirs === earlier[name]) merged[name] = value;
    } else if (Object.hasOwn(merged, name)) merged[name] = withRenewal(theirs, earlier[name], value);
  }
  return merged;
}

function renewed(persons: string, before: string, after: string): string {
  const login = parsed(persons);
  if (!isTable(login)) return persons === before && !isTable(parsed(after)) ? after : persons;
  const merged = withRenewal(login, parsed(before), parsed(after));
  return isDeepStrictEqual(merged, login) ? persons : JSON.stringify(merged, null, 2);
}

/** Keeps a login's tokens and keys out of the transcript, which other models may be given. */
function learnSecrets(redact: Redactor, login: string | undefined): void {
  const learn = (name: string, value: unknown) => {
    if (typeof value === 'string' && /(token|access|refresh|key)$/i.test(name)) redact.learn({ TOKEN: value });
  };
  attempt(() => JSON.parse(login ?? '', learn));
}

/** A sandbox's copy of the person's login. A mount would not do: it goes on showing a file that a rename has replaced. */
export class LoginCopy {
  /** Each file's text after the last `sync`. */
  #persons: string | undefined;
  #own: string | undefined;

  constructor(
    private readonly personsPath: string,
    private readonly ownPath: string,
    private readonly redact: Redactor,
  ) {}

  /** Carries a renewal either way, and says which way it went. The sandbox can neither sign the person in nor out. */
  sync(): 'in' | 'out' | undefined {
    const target = followLinks(this.personsPath);
    const persons = readPlainFile(target, MAX_BYTES)?.toString();
    if (isUnfinished(persons)) return undefined;
    const own = attempt(() => readPlainFile(this.ownPath, MAX_BYTES)?.toString());
    const hasArrived = persons !== this.#persons;
    let agreed = persons;
    if (persons && this.#own && own && own !== this.#own && !isUnfinished(own)) {
      agreed = renewed(persons, this.#own, own);
      if (agreed !== persons) replaceFile(target, agreed, { durable: true });
      this.#own = own;
    }
    if (hasArrived) {
      replaceFile(this.ownPath, agreed ?? '{}');
      this.#own = agreed;
    }
    if (agreed !== this.#persons) learnSecrets(this.redact, agreed);
    this.#persons = agreed;
    if (hasArrived) return 'in';
    return agreed === persons ? undefined : 'out';
  }
}
