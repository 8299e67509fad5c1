// Finds the secrets that can be told by their shape alone, wherever they are.
import { rules as presetRules } from '@secretlint/secretlint-rule-preset-recommend';
import { isDistinct, isGenerated, isNamedSecret, isStandIn, looksRandom, urlCredentials } from './secret-values.ts';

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

/** What the scanners have reported of the text at hand. */
let findings: { token: string; from: number }[] = [];
const context: RuleContext = {
  createTranslator: () => (message, facts) => (message === 'AWSAccountID' ? {} : facts),
  report: ({ message, range: [from] }) =>
    void findings.push({ token: message.KEY ?? message.ID ?? message.TOKEN ?? message.URL ?? '', from }),
};
const scanners = (presetRules as Rule[])
  .filter(({ meta }) => !unusedRules.test(meta.id))
  .map((rule) => rule.create(context, { enableIDScanRule: true }));

function foundBySecretlint(content: string): Span[] {
  findings = [];
  for (const scanner of scanners) scanner.file({ content });
  // The range of an AWS secret key begins at its name, and ends too soon.
  return findings.flatMap(({ token, from }) => {
    const start = content.indexOf(token, from);
    return start < 0 ? [] : { start, end: start + token.length };
  });
}

/** Google's API keys and client secrets, PyPI's tokens and Stripe's for webhooks, which secretlint lacks. */
const otherTokens = /\b(?<secret>(?:AIza|GOCSPX-|pypi-AgE|whsec_)[\w-]{20,2000})/dg;
/** The lines of a private key whose end has been cut off. */
const keyStart = /PRIVATE KEY(?: BLOCK)?-----\s+(?<secret>[A-Za-z\d+/=]{40,80}(?:\r?\n[A-Za-z\d+/=]{16,80}){0,200})/dg;
/** A line of a dotenv file or of `env`, as in `git log -p`. Code has spaces or quotes there. */
const variable = /\b(?<name>[A-Z][A-Z\d_]{2,80})=(?<secret>[\w+/.~-]{16,2000}={0,2})$/dgm;
/** How the name of a secret ends, where nothing but the name says that it is one. */
const secretEnding =
  'PASS(?:WORD|WD|PHRASE)?|PWD|SECRET|TOKEN|(?:API|ACCESS|PRIVATE|SECRET|APP|AUTH|ACCOUNT|MASTER|SIGNING|ENCRYPTION)[_-]?KEY(?:_BASE)?';
/** The same with a password that a person chose, as in a copy of a dotenv file under any name. */
const chosenPassword = new RegExp(
  String.raw`\b(?<name>(?=[A-Z])[A-Z\d_]{0,80}(?:${secretEnding}))=(["']?)(?<secret>[\w!#%&*+./:=?@^~-][\w!#$%&*+./:=?@^~-]{7,2000})\2(?: +#.*)?$`,
  'dgm',
);
/** One in YAML, a properties file or a connection string. Code cannot have such signs in a value without quotes. */
const unquotedPassword =
  /(?:password|passwd|pwd)(?:: +|=)(?<secret>(?=[^\s;"']{0,60}\d)(?=\w{0,60}[!#@&^])[A-Za-z][\w!#%&*+@^~-]{7,60})(?=$|[\s;"'])/dgi;
/** What stands between a name and its value. */
const assigns = [
  // `a: v`, `"a" => "v"`, `env["a"] = "v"`, `a: string = "v"` and `a: ${A:-v}`
  String.raw`\\?["']?\]?(?:: *\w{1,10} +=|[ \t]*(?:=>|:[=-]|[:=]))[ \t]*`,
  // `define('a', 'v')`
  String.raw`(?<=\( ?["'][\w.-]{1,80})["'], *(?=["'])`,
  // `<a>v</a>`, `key="a" value="v"`, and `value: v` below `name: a`
  String.raw`>|["']?,?\s{1,40}"?value"?[:=] *`,
  // `set -gx A v`, `ENV A v` and `password "v"`
  String.raw`(?<=\b(?:set(?: -\w+){0,3}|setenv|ENV) \w{1,80}) +| +(?=["'])`,
].join('|');
/** A literal after a secret's name, in any syntax. It starts at the name's end, which is quick to search for. */
const namedLiteral = new RegExp(
  String.raw`(?:${secretEnding})(?=(?:${assigns})(?:\\?["'\x60](?:(?:Bearer|Basic) )?(?<quoted>[^\s"'\x60\\]{12,2000})\\?["'\x60]|(?<bare>[\w+/~-][\w!#%*+./@^~-]{11,2000}={0,2})(?=$|[\s"'\x60\\;&,<}])))`,
  'dgi',
);
/** Tokens that mark a place in a list or a request, and open nothing. */
const cursorName = /(page|next|continuation|sync|cancel(lation)?|idempotency|request|client|key)[_-]?token$/i;
/** Longer than the name of any setting. */
const MAX_NAME = 80;

const generatedValuesIn = (text: string): Span[] =>
  [...text.matchAll(namedLiteral)].flatMap(({ 0: ending, index, indices }) => {
    const [start, end] = indices?.groups?.quoted ?? indices?.groups?.bare ?? [0, 0];
    const value = text.slice(start, end);
    if (!isGenerated(value) || /[$#]\{|\{\{|:\/\//.test(value)) return [];
    const name = (/[\w.-]*$/.exec(text.slice(Math.max(0, index - MAX_NAME), index))?.[0] ?? '') + ending;
    return isNamedSecret(name, value) && !cursorName.test(name) ? { start, end } : [];
  });

/** An option and its value: on a command line, or as two items of a list in JSON, TOML or YAML. */
const option =
  /--(?!no-|ask-)(?<name>[\w-]{0,40}(?:[kK]ey|[tT]oken|[sS]ecret|pass(?:word|wd|phrase)?|pat|auth))(?:=| +(?:\\\n\s*)?|["'](?:\s*,\s*| +)|["']?\r?\n\s*- +)\\?["']?(?<secret>[^\s"'`\\$<{[(-][^\s"'`\\,;)\]]{0,2000})/dg;

/** A URL's password, and a token in place of a web address's user, unless they may be from an example. */
const generatedCredentialsIn = (text: string): Span[] =>
  [...text.matchAll(urlCredentials)].flatMap(({ groups: { user = '', password = '' } = {}, index }) => {
    const isLiteral = (value: string) => /^[\w.~%+=!*-]{12,}$/.test(value);
    const isLong = (value: string) => value.length >= 20 && /\d/.test(value);
    const isWeb = text.endsWith('http://', index) || text.endsWith('https://', index);
    const isToken = isWeb && isLiteral(user) && (isLong(user) || isGenerated(user));
    const isPassword = isLiteral(password) && (isLong(password) || looksRandom(password));
    const end = index + user.length;
    return [
      ...(isToken ? [{ start: index, end }] : []),
      ...(isPassword ? [{ start: end + 1, end: end + 1 + password.length }] : []),
    ];
  });

/** The values of options such as `--api-key`, each with the option's name. */
export const secretOptionsIn = (text: string): (Span & { name: string })[] =>
  [...text.matchAll(option)].flatMap(({ groups: { name = '', secret = '' } = {}, indices }) => {
    const [start, end] = indices?.groups?.secret ?? [0, 0];
    return isNamedSecret(name, secret) ? { name, start, end } : [];
  });

/** The spans of a pattern's group `secret`. It needs the flags `d` and `g`. */
export function spansOf(text: string, pattern: RegExp, accepts = (_secret: string, _name: string) => true): Span[] {
  return [...text.matchAll(pattern)].flatMap(({ groups, indices }) => {
    const [start, end] = indices?.groups?.secret ?? [0, 0];
    return accepts(groups?.secret ?? '', groups?.name ?? '') ? { start, end } : [];
  });
}

/** Manuals and tests write `ghp_xxxxxxxx` and `xoxb-your-token`. */
const isExample = (token: string) => isStandIn(token) || new Set(token).size < 10 || /EXAMPLE/.test(token);

/** A variable that holds a secret, such as `s3_secret` or `settings.S3_KEY`. */
const secretVariable = /^(?:[a-z]+\d{0,3}[a-z]?[._]){1,6}(?:secret|key|token|password)$/i;

/** Code assigns names and words to such variables too, but few of these have a digit or a sign. */
const isChosenPassword = (value: string, name: string) =>
  /[\d!#%@]/.test(value) &&
  isDistinct(value) &&
  !secretVariable.test(value) &&
  !isStandIn(value) &&
  !/EXAMPLE|xxxx/.test(value) &&
  isNamedSecret(name, value);

export const wellKnownSecrets = (text: string): Span[] =>
  [
    ...foundBySecretlint(text),
    ...spansOf(text, otherTokens, looksRandom),
    ...spansOf(text, keyStart),
    ...generatedCredentialsIn(text),
    ...generatedValuesIn(text),
    ...spansOf(text, variable, (value, name) => looksRandom(value) && isNamedSecret(name, value)),
    ...secretOptionsIn(text).filter(({ start, end }) => looksRandom(text.slice(start, end))),
  ]
    .filter(({ start, end }) => !isExample(text.slice(start, end)))
    .concat(
      spansOf(text, chosenPassword, isChosenPassword),
      spansOf(text, unquotedPassword, (value) => !/&[a-z_]+$/.test(value)),
    );
