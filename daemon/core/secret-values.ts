// Tells secrets from ordinary values, by their names and by their looks.

/** Anything shorter turns up in ordinary output by chance. */
const MIN_LENGTH = 8;
/** Development passwords such as `postgres` and `12345678` are ordinary output too. */
const plainWord = /^([a-z]{1,11}|\d{1,11})$/;

/** Whether a value can be replaced wherever it appears, without harm to ordinary text. */
export const isDistinct = (value: string): boolean => value.length >= MIN_LENGTH && !plainWord.test(value);

const secretName =
  /(^|_)(KEYS?|PASS|PWD?|PAT|AUTH|AUTHORIZATION|COOKIE|JWT|DSN|WEBHOOK|SALT|PEPPER|PIN|MNEMONIC)(_|$)|(API|ACCESS|PRIVATE|AUTH)KEY|(?<!BY|COM|SUR|OVER|OLD)(PASS|PWD)$|(TOKENS?|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?)(\d*$|_)/i;
/** Names that say where a secret is or how it is used, and are not the secret. */
const harmlessName =
  /^PWD$|(^|_)(PUBLIC|PUBLISHABLE)(_(?!.*SECRET)|KEY|$)|^GIT_CONFIG_KEY_|(?<!WEBHOOK)_UR[LI]$|_(FILE|PATH|DIR|SOCK|(?<!SECRET_)ID|NAME|USER|USERNAME|HOST|DOMAIN|ENDPOINT|TYPE|METHOD|MODE|BACKEND|PROVIDER|HELPER|STORE|CMD|COMMAND|ENABLED|LIMIT|TTL|TIMEOUT|BINDINGS|FIELD|COLUMN|PREFIX|ALGORITHM|STRATEGY|SCHEME|FORMAT)$|(MAX|INPUT|OUTPUT|NUM)_TOKENS$/i;
/** The names of common settings. */
const settingName =
  /(^|_)(ENV|ENVIRONMENT|STAGE|REGION|ZONE|MODEL|BUCKET|VERSION|PORT|LEVEL|IMAGE|TAG|TZ|TIMEZONE|LANG|LOCALE|EMAIL|TITLE|DATABASE|DB|SCHEMA|DRIVER|KIND|NAMESPACE|PROJECT|BRANCH|OPTIONS|DEBUG|REGISTRY|ORIGINS?|HOSTS)$/i;
/** Settings about a secret, such as `TOKEN_EXPIRY`. */
const aboutSecret =
  /_(EXPIRY|EXPIRES(_IN)?|EXPIRATION|LIFETIME|TIME|LENGTH|ROUNDS|ISSUER|AUDIENCE|SUBJECT|VERSION|PORT)$/i;
/** Names whose value is secret whatever it looks like. Of the others, `SORT_KEY` is as common as `STRIPE_KEY`. */
const certainName =
  /(API|ACCESS|PRIVATE|AUTH|APP|ADMIN|MASTER|SESSION|SIGNING|CRYPT(ION)?|LICEN[CS]E)_?KEY|SECRET|PASS|PWD|TOKEN|CREDENTIAL|JWT/i;
/** Words in snake, kebab, dotted or camel case, such as `created_at`, `USER_ID`, `app.name` and `addressLine1`. */
const identifier =
  /^_*([a-z]{1,14}|[A-Z][a-z]{1,13}|[A-Z]{1,14})([_.:-]{1,2}([a-z]{1,14}|[A-Z]{1,14}|v\d)|[A-Z][a-z]{1,13}){0,4}_?\d?$/;
/** A password in base64 can hold a slash, though a URL's should not. */
export const urlCredentials =
  /(?<=:\/\/)(?<user>[^\s:/@]{0,2000})(?::(?<password>[^\s/]{1,2000}|(?!\d+\/)[^\s@"']{1,200}))?@/dg;

/** One in 64 base64 keys begins with a slash. A path goes on with a word, or is made of words. */
const isKeyWithSlash = (value: string) =>
  /^(?=.*\d)(?=.*[A-Z])[A-Za-z\d+/]{40,}=*$/.test(value) ||
  (/^\/(?!([a-z]{3,}\d?|[A-Z][a-z]{3,})\/|.*\.[a-z]{2,4}$)\S{7,}$/.test(value) &&
    (/[A-Z]/.test(value) || looksRandom(value)) &&
    !value.split('/').every((part) => part === '' || identifier.test(part)));

const isPath = (value: string) =>
  /^(~|\.{0,2}|\$\w+)\/[\p{L}\w./ @+~:=-]*$|^[\w./-]+\.(pem|key|json)$/u.test(value) && !isKeyWithSlash(value);

/** Official Docker images name the public keys that their sources are signed with. */
const isFingerprint = (name: string, value: string) =>
  /(GPG|PGP)_(SIGNING_)?KEYS?$/i.test(name) && /^(\s*(0x)?[\da-f]{16}([\da-f]{24})?\b)+\s*$/i.test(value);

const namesSecret = (name: string, value: string) =>
  secretName.test(name) && !harmlessName.test(name) && !isPath(value) && !isFingerprint(name, value);

/** Replacing an identifier would hide it in all the source code that the model reads. */
const isIdentifier = (name: string, value: string) => !certainName.test(name) && identifier.test(value);

const secretIn = (name: string, value: string) =>
  namesSecret(name, value)
    ? value.trim()
    : [...value.matchAll(urlCredentials)].find(({ groups }) => groups?.password)?.groups?.password;

/** Whether a variable is likely to hold a secret, and so must not be stored. */
export const looksSecret = (name: string, value: string): boolean => Boolean(secretIn(name, value));

export type Variables = Record<string, string | null | undefined>;

/** The secret-looking values of these variables. */
export const secretsIn = (variables: Variables): string[] =>
  Object.entries(variables).flatMap(([name, value]) =>
    value && !isIdentifier(name, value) ? (secretIn(name, value) ?? []) : [],
  );

const exampleWords =
  /^(your|my|the|some|a|not|api|app|auth|access|bot|client|db|jwt|key|token|secret|pass(word|wd)?|here|goes|change|replace|me|this|insert|test(ing)?|dev(elopment)?|local|fake|dummy|mock|example|sample|placeholder|todo|foo|bar|user(name)?|root|admin|guest|postgres|mysql|redis|none|sk|pk|xox[abp]|x|[ _.*-]){0,60}(1|12|123|1234|12345|0*)$/i;
const reference =
  /^(\$\{.*\}|\$[A-Z_][A-Z\d_]*|\$\(.*\)|`.*`|\{\{.*\}\}|<.*>|%\w+%|op:\/\/.*|env\(.*\)|(process\.env|os\.environ)\b.*)$/;

/** Whether a value names a variable or a command that gives the secret. */
export const isReference = (value: string): boolean => reference.test(value);

/** Whether a value only stands in for a secret, as `${TOKEN}`, `changeme` and `your-api-key-123` do. */
export const isStandIn = (value: string): boolean => reference.test(value) || exampleWords.test(value);

/** Words and version numbers change between letters and digits less often, and between cases less densely. */
function isRandomRun(run: string): boolean {
  const digitChanges = run.match(/\d(?=\D)|\D(?=\d)/g)?.length ?? 0;
  const caseChanges = run.match(/[a-z][A-Z]/g)?.length ?? 0;
  return (
    digitChanges >= 3 || (digitChanges > 0 && run.length >= 20) || (run.length >= 16 && caseChanges > run.length / 5)
  );
}

/** Whether a value has a part that a generator made, and no person. */
export const looksRandom = (value: string): boolean =>
  /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i.test(value) || (value.match(/[A-Za-z\d]{8,}/g) ?? []).some(isRandomRun);

/** Names in code, such as `oauth2ClientSecretBase64`, are mostly words and have few numbers. */
function isMadeOfWords(value: string): boolean {
  const words = (value.match(/[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}|[A-Z]{3,}(?![a-z])/g) ?? []).filter((word) =>
    /[aeiouy]/i.test(word),
  );
  return (value.match(/\d+/g) ?? []).length <= 2 && words.join('').length >= value.replace(/[\W_]/g, '').length * 0.6;
}

/** As `looksRandom`, for a value that may as well be a piece of code. */
export const isGenerated = (value: string): boolean => looksRandom(value) && !isMadeOfWords(value);

/** `apiKey`, `api-key` and `api.key` as `_api_Key` and the like. The first `_` lets a bare `name` match `_NAME`. */
const inSnakeCase = (name: string) => `_${name.replace(/([a-z\d])([A-Z])/g, '$1_$2').replace(/[^a-z\d]+/gi, '_')}`;

/** Whether a setting's name says that its value is meant to be seen. */
export const isPublic = (key: string): boolean => /_(PUBLIC|PUBLISHABLE)(_(?!.*SECRET)|KEY|$)/i.test(inSnakeCase(key));

const isUrl = (value: string) => /^[\w+.:-]+:\/\/\S*$/.test(value);
/** A number such as a port, one short word, a host, an address or a path. */
const isPlain = (value: string) =>
  /^(-?[\d.]{1,6}[a-z]{0,2}|[a-z]{1,12}|[A-Z][a-z]{1,11}|[A-Z]{1,8}|v?\d+(\.\d+)+(:\d+)?|([\w.+-]+@)?([a-z\d_-]+\.)+[a-z][a-z\d]+(:\d+)?)$/.test(
    value,
  ) ||
  isUrl(value) ||
  isPath(value);

/**
 * What a setting in a secret file holds. A `doubtful` value has no secret's name or looks, but is not plain either.
 * `amongSecrets`: the file holds little else, so that a plain word there is likely to be a password.
 */
export function classify(key: string, value: string, amongSecrets = false): 'secret' | 'doubtful' | 'ordinary' {
  const name = inSnakeCase(key);
  if (isPublic(key) || reference.test(value) || /^(true|false|null)?$/i.test(value)) return 'ordinary';
  // `db` names a database in a `.env`, and its password in `secrets.json`.
  const isSetting =
    [harmlessName, settingName, aboutSecret].some((pattern) => pattern.test(name)) && !(amongSecrets && name === '_db');
  if (namesSecret(name, value) && !aboutSecret.test(name)) return isIdentifier(name, value) ? 'doubtful' : 'secret';
  if (looksRandom(value) && !isUrl(value) && !isPath(value)) return isSetting ? 'doubtful' : 'secret';
  if (amongSecrets && /^[a-z]{4,}$/i.test(value) && !isSetting) return 'doubtful';
  return isSetting || isPlain(value) ? 'ordinary' : 'doubtful';
}

/** Whether a setting's name alone says that it is a secret. */
export const isNamedSecret = (key: string, value: string): boolean =>
  namesSecret(inSnakeCase(key), value) && classify(key, value) === 'secret';
