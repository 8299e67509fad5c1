// Finds the secrets that can be told by their shape alone, wherever they are.
import { rules as presetRules } from '@secretlint/secretlint-rule-preset-recommend';
import { isNamedSecret, isStandIn, looksRandom } from './secret-values.ts';

/** A stretch of a text, without the character at `end`. */
export interface Span {
  start: number;
  end: number;
}

/** The part of secretlint's interface for rules that scanners of text use. Its own runner is asynchronous. */
interface Rule {
  meta: { id: string };
  create(context: RuleContext, options: object): { file(source: { content: string }): void };
}
interface RuleContext {
  createTranslator(): (message: string, facts: Facts) => Facts;
  report(finding: { message: Facts; range: [number, number] }): void;
}
type Facts = Partial<Record<'KEY' | 'ID' | 'TOKEN' | 'URL', string>>;

/** These take the URLs in examples for secrets, read files, or let a comment turn the search off. */
const unusedRules = /(basicauth|database-connection-string|gcp|filter-comments)$/;

const rules = (presetRules as Rule[]).filter(({ meta }) => !unusedRules.test(meta.id));

function foundBySecretlint(content: string): Span[] {
  const spans: Span[] = [];
  const context: RuleContext = {
    createTranslator: () => (message, facts) => (message === 'AWSAccountID' ? {} : facts),
    report({ message, range: [from] }) {
      // The range of an AWS secret key begins at its name, and ends too soon.
      const token = message.KEY ?? message.ID ?? message.TOKEN ?? message.URL ?? '';
      const start = content.indexOf(token, from);
      if (start >= 0) spans.push({ start, end: start + token.length });
    },
  };
  for (const rule of rules) rule.create(context, { enableIDScanRule: true }).file({ content });
  return spans;
}

/** Google's API keys and client secrets, PyPI's tokens and Stripe's for webhooks, which secretlint lacks. */
const otherTokens = /\b(?<secret>(?:AIza|GOCSPX-|pypi-AgE|whsec_)[\w-]{20,2000})/dg;
/** The lines of a private key whose end has been cut off. */
const keyStart = /PRIVATE KEY(?: BLOCK)?-----\s+(?<secret>[A-Za-z\d+/=]{40,80}(?:\r?\n[A-Za-z\d+/=]{16,80}){0,200})/dg;
const urlPassword = /:\/\/[^\s:/@]{0,200}:(?<secret>[\w.~%+=!*-]{12,2000})@/dg;
const urlToken = /https?:\/\/(?<secret>(?=[^:@]{0,2000}\d)[\w.~%+=-]{20,2000})(?::[^\s/@]{0,200})?@/dg;
/** A line of a dotenv file or of `env`, as in `git log -p`. Code has spaces or quotes there. */
const variable = /\b(?<name>[A-Z][A-Z\d_]{2,80})=(?<secret>[\w+/.~-]{16,2000}={0,2})$/dgm;

/** The spans of a pattern's group `secret`. It needs the flags `d` and `g`. */
export function spansOf(text: string, pattern: RegExp, accepts = (_secret: string, _name: string) => true): Span[] {
  return [...text.matchAll(pattern)].flatMap(({ groups, indices }) => {
    const [start, end] = indices?.groups?.secret ?? [0, 0];
    return accepts(groups?.secret ?? '', groups?.name ?? '') ? { start, end } : [];
  });
}

/** Manuals and tests write `ghp_xxxxxxxx` and `xoxb-your-token`. */
const isExample = (token: string) => isStandIn(token) || new Set(token).size < 10 || /EXAMPLE/.test(token);

export const wellKnownSecrets = (text: string): Span[] =>
  [
    ...foundBySecretlint(text),
    ...spansOf(text, otherTokens, looksRandom),
    ...spansOf(text, keyStart),
    ...spansOf(text, urlPassword, (password) => looksRandom(password) || /^(?=.*\d).{20}/.test(password)),
    ...spansOf(text, urlToken),
    ...spansOf(text, variable, (value, name) => looksRandom(value) && isNamedSecret(name, value)),
  ].filter(({ start, end }) => !isExample(text.slice(start, end)));
