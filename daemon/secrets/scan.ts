// Works out which parts of a file's text are secret. It touches no disk, so that a worker thread can do it.
import { isUtf8 } from 'node:buffer';
import { attempt } from '../../base/errors.ts';
import { decode, needsDetector } from '../../system/encoding.ts';
import { besideName, type Secret, spellings } from '../core/redact.ts';
import { type Span, secretOptionsIn, spansOf } from '../core/secret-patterns.ts';
import {
  classify,
  isDistinct,
  isNamedSecret,
  isPublic,
  isReference,
  isStandIn,
  looksRandom,
  urlCredentials,
} from '../core/secret-values.ts';
import { pairsIn, readingsOf, type Setting, settingsIn, shifted } from './settings.ts';

/** Keeps one large file, such as Terraform's state, from crowding out the others. */
const MAX_PER_FILE = 2000;
/** A few milliseconds' work. */
const MAX_INLINE_BYTES = 16 * 1024;

/** `secrets`: a secret file. `config`: one that is mostly ordinary, such as git's config, and may have a credential. */
export type FileKind = 'secrets' | 'config';

/** Certificates and public keys, of which one file can have hundreds. */
const publicBlock = /-----BEGIN (?:(?:TRUSTED )?CERTIFICATE|[A-Z ]*PUBLIC KEY)[A-Z ]*-----[^-]*-----END [A-Z ]*-----/g;
const word = /(?<secret>[\w+~-]{12,}=*)/dg;

/** Of git's `http.extraHeader`, whatever the header is called. `name` is the word before the value. */
const headerValue = /^(?:[\w-]+: *(?=\w+ ))?(?<name>[\w-]+)[: ]+(?<secret>\S+)$/d;
/** git takes a proxy without a scheme. */
const proxyPassword = /^(?<name>[^\s:/@]+):(?<secret>[^\s/]+)@/d;

/** Not a variable, a command or a piece of syntax, as what follows `token=` in a script may be. */
const isLiteral = (value: string) => /^[^\s$]\S*$/.test(value) && /\w/.test(value);

export class Scan {
  /** What to mask when the file itself is shown. */
  readonly spans: Span[] = [];
  /** Whether every line was understood, so that no secret can be outside the spans. */
  isUnderstood = true;
  readonly #everywhere = new Set<Secret>();
  readonly #besideNames = new Set<Secret>();
  readonly #text: string;
  /** In a file called `secrets` or `credentials` the keys need not say so again. Kubernetes puts labels there too. */
  readonly #holdsOnlySecrets: boolean;

  /** Words that the project uses openly. A development password is often one of them, such as the database's name. */
  readonly #openWords: Set<string>;

  /** `text` has LF line ends. `neighbours` are the names of the file's directory and of what else is in it. */
  constructor(
    private readonly fileName: string,
    text: string,
    private readonly kind: FileKind = 'secrets',
    neighbours: string[] = [],
  ) {
    this.#text = text.replace(publicBlock, (block) => '\n'.repeat(block.length));
    this.#holdsOnlySecrets = /secret|credential/i.test(fileName) && !text.includes('apiVersion');
    const settings = withListedNames(settingsIn(fileName, this.#text), this.#text);
    const named = settings.filter(({ name }) =>
      /^(?!.*(secret|pass|key|token)).*(user|name|db|database|project)$/i.test(name),
    );
    const words = [...neighbours, ...named.map(({ start, end }) => this.#text.slice(start, end))];
    this.#openWords = new Set(words.filter((each) => !looksRandom(each)));
    for (const setting of settings) this.#readSetting(setting);
    for (const option of secretOptionsIn(this.#text)) this.#hide(option, option.name);
    this.#readUrls();
  }

  /** What to replace in any other text. */
  get secrets(): Secret[] {
    return [...this.#everywhere, ...this.#besideNames].slice(0, MAX_PER_FILE);
  }

  #readSetting(setting: Setting): void {
    const { name, start, end, isComment } = setting;
    const value = this.#text.slice(start, end);
    const isProse = isComment && (!name || /\s/.test(value));
    if (this.kind === 'config') this.#readConfig(setting, value);
    else if (!isProse && name) this.#readValue(setting, value);
    else if (!isProse) this.#readUnknown(setting, value);

    for (const pair of pairsIn(value)) {
      const inner = value.slice(pair.start, pair.end);
      if (isNamedSecret(pair.name, inner) && isLiteral(inner)) this.#hide(shifted(pair, start), pair.name);
    }
    // A key can be a part of a URL, or be in a comment.
    if (this.kind === 'secrets' && (!name || isComment || (value.includes('://') && !isPublic(name))))
      for (const span of spansOf(value, word, looksRandom)) this.#hide(shifted(span, start));
  }

  #readConfig(setting: Setting, value: string): void {
    const { name, start } = setting;
    const pattern = /extraheader$/i.test(name) ? headerValue : /proxy$/i.test(name) ? proxyPassword : undefined;
    const match = pattern?.exec(value);
    const [from, to] = match?.indices?.groups?.secret ?? [];
    if (from !== undefined && to !== undefined)
      this.#hide(shifted({ start: from, end: to }, start), match?.groups?.name);
    else if (isNamedSecret(name, value) && isLiteral(value)) this.#hide(setting, name);
  }

  #readValue(setting: Setting, value: string): void {
    const { name } = setting;
    const verdict = classify(name, value, this.#holdsOnlySecrets);
    if (verdict === 'ordinary') return;
    this.#hide(setting, setting.label ?? name, verdict === 'secret' || this.#holdsOnlySecrets);
  }

  /** Such a line may be the whole secret, as in a key file, or a line of a script. */
  #readUnknown(span: Span, line: string): void {
    this.isUnderstood = false;
    if (line.startsWith('-----')) return;
    const isAlone = line === this.#text.trim();
    if ((isAlone && !/^\.envrc/.test(this.fileName)) || (!/\s|^</.test(line) && /\d/.test(line))) this.#hide(span);
    else this.spans.push(span);
  }

  #readUrls(): void {
    for (const { groups: { user = '' } = {}, indices } of this.#text.matchAll(urlCredentials)) {
      const [start, end] = indices?.groups?.password ?? [];
      if (start !== undefined && end !== undefined && this.#text.slice(start, end) !== 'x-oauth-basic')
        this.#hide({ start, end }, `//${user}`);
      // Some hosts take a token in place of the user's name.
      const [userStart = 0, userEnd = 0] = indices?.groups?.user ?? [];
      if (looksRandom(user)) this.#hide({ start: userStart, end: userEnd });
    }
  }

  /** Masks a value in this file, and learns it: for every text, or only for where it follows `name`. */
  #hide({ start, end }: Span, name = '', everywhere = true): void {
    this.spans.push({ start, end });
    const written = this.#text.slice(start, end);
    const isInUrl = name.startsWith('//');
    const isWeak = isStandIn(written);
    // `admin123` is somebody's password, as is any word in the URL of a git remote.
    const isInUse = /\d$/.test(written) || (this.kind === 'config' && isInUrl);
    if (isReference(written) || (isWeak && !isInUse)) return;
    const readings = readingsOf(written);
    if (isInUrl) readings.push(attempt(() => decodeURIComponent(written)) ?? written);
    for (const value of readings.filter(Boolean)) {
      if (everywhere && !isWeak && isDistinct(value) && !this.#openWords.has(value))
        for (const secret of [value, ...decoded(value)].flatMap(spellings)) this.#everywhere.add(secret);
      else if (name) this.#besideNames.add(besideName(name, value));
    }
  }
}

/** Kubernetes and others list variables as `name: DB_PASSWORD` and then `value: …`. */
const withListedNames = (settings: Setting[], text: string): Setting[] =>
  settings.map((setting, at) => {
    const before = settings[at - 1];
    const isListed = /^value$/i.test(setting.name) && before && /^name$/i.test(before.name);
    return isListed ? { ...setting, label: setting.name, name: text.slice(before.start, before.end) } : setting;
  });

/** Kubernetes keeps values in base64, and Docker, npm and HTTP keep `user:password` so. */
function decoded(value: string): string[] {
  const text = /^[A-Za-z\d+/]+=*$/.test(value) ? Buffer.from(value, 'base64').toString('latin1').trim() : '';
  return /^[ -~]+$/.test(text) ? [text.replace(/^[^:]*:(?!\/\/)/, '')].filter((each) => !isStandIn(each)) : [];
}

/** Whether the daemon's own thread can scan a file without holding up its other work. */
export const isQuickToScan = (bytes: Uint8Array): boolean => bytes.length <= MAX_INLINE_BYTES && !needsDetector(bytes);

/** The secrets in a file, in any encoding. */
export function secretsInFile(fileName: string, bytes: Uint8Array, kind: FileKind, neighbours?: string[]): Secret[] {
  const asUtf8 = new TextDecoder().decode(bytes);
  // A terminal shows every file as UTF-8, and the file tools show it in its own encoding.
  const texts = bytes.includes(0) ? [decode(bytes)] : isUtf8(bytes) ? [asUtf8] : [asUtf8, decode(bytes)];
  return texts.flatMap((text) =>
    text ? new Scan(fileName, text.replace(/\r\n?/g, '\n'), kind, neighbours).secrets : [],
  );
}
