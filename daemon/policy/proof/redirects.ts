import { quote } from '../../shell/words.ts';
import type { Redirect } from '../shell/script.ts';
import { brief, Unproved } from '../shell/unproved.ts';
import { expand, type Variables } from './expand.ts';
import type { Reach } from './reach.ts';

export interface Redirections {
  /** The redirections as shell text. */
  words: string[];
  /** Why they do more than read inside the workspace, if they do. */
  objection?: string;
}

export function checkRedirects(redirects: Redirect[], variables: Variables, reach: Reach): Redirections {
  const checked = redirects.map(({ operator, target: word }) => {
    const [argument, ...more] = expand(word, variables, reach);
    const [target = ''] = argument?.values() ?? [];
    if (more.length > 0 || argument?.text !== quote(target)) throw new Unproved('it redirects to a pattern');
    return { text: operator + argument.text, objection: objectionTo(operator, target, reach) };
  });
  return { words: checked.map(({ text }) => text), objection: checked.find(({ objection }) => objection)?.objection };
}

function objectionTo(operator: string, target: string, reach: Reach): string | undefined {
  if (/^0?<$/.test(operator)) return reach.files.objection(target, reach.cwd, 'read');
  if (operator === '<<<' || (/^[12]?>&$/.test(operator) && /^[12]$/.test(target))) return undefined;
  if (/^[12&]?>>?$/.test(operator)) return target === '/dev/null' ? undefined : `it writes to ${brief(target)}`;
  return `the redirection ${operator}${brief(target)} is not checked`;
}
