import { type Part, quote, spell, substitutedIn, type Word } from '../../shell/words.ts';
import { brief, Unproved } from '../shell/unproved.ts';
import { expand, knownValue, type Variables } from './expand.ts';
import type { Reach } from './reach.ts';

/** Variables that are safe to print. Any other could hold a secret. */
const printable = /^(\?|PATH|SHELL|USER|LANG|TERM|OLDPWD|BASH_VERSION|VIRTUAL_ENV|NODE_ENV)$/;

interface Context {
  reach: Reach;
  variables: Variables;
  nested(source: string): Promise<string>;
}

/**
 * Shell text for an `echo` of values that are known only once it runs, as in `echo "$? $(ls | wc -l)"`, or undefined for
 * any other command. Only `echo` may have these: to other programs they could be options or paths.
 */
export async function echoLate(words: Word[], { reach, variables, nested }: Context) {
  const isKnown = (part: Part) => knownValue(part, variables, reach) !== undefined;
  const [name = [], ...rest] = words;
  if (spell(name) !== 'echo' || rest.every((word) => word.every(isKnown))) return undefined;

  async function late(part: Part): Promise<string> {
    if (part.kind === 'variable' && printable.test(part.name)) return `\${${part.name}}`;
    const inner = substitutedIn(part);
    if (inner === undefined) throw new Unproved(`what ${brief(spell([part]))} stands for is not known before it runs`);
    return `$( ${await nested(inner)} )`;
  }

  const texts: string[] = [];
  for (const word of rest) {
    if (word.every(isKnown)) {
      texts.push(...expand(word, variables, reach).flatMap((arg) => arg.values().map(quote)));
      continue;
    }
    let text = '';
    for (const part of word) {
      const known = knownValue(part, variables, reach);
      if (known !== undefined) text += `'${known.replaceAll("'", "'\\''")}'`;
      else text += part.quoted ? `"${await late(part)}"` : await late(part);
    }
    texts.push(text);
  }
  const echo = `\\builtin echo ${texts.join(' ')}`;
  // Unquoted, a value known only at run time would be globbed, and could match files anywhere.
  const mayGlob = rest.flat().some((part) => !part.quoted && !isKnown(part) && spell([part]) !== '$?');
  if (mayGlob && echo.includes('${?}')) throw new Unproved('it prints $? beside an unquoted expansion');
  return mayGlob ? `( \\builtin set -f; ${echo} )` : echo;
}
