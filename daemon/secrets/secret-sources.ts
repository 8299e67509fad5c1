import { constants, statSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { attempt, systemCode } from '../../base/errors.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { runJob } from '../../system/jobs.ts';
import { inBatches, isAbsence } from '../../system/names.ts';
import { isRemote, rootsOf } from '../core/copy-roots.ts';
import type { Mentions, Secret } from '../core/redact.ts';
import { secretFilesAmong } from '../core/secret-files.ts';
import { addedDirectories, type FileView, isSandboxed, locateAmong, viewMounts } from '../sandbox/locate.ts';
import { enclosingRepository } from '../sandbox/repositories.ts';
import { secretsInGitOutput } from './history.ts';
import { gitConfigIn, gitConfigs, includesOf, toolConfigs } from './places.ts';
import { type FileKind, isQuickToScan, secretsInFile } from './scan.ts';
import { SecretTree } from './tree.ts';

/** More than any file of settings, and than most of Terraform's states. */
const MAX_FILE_BYTES = 4 * 1024 * 1024;
/** Each is looked at again in every step. Those nearest the top of the project come first. */
const MAX_FILES = 500;
/** Each is one more search of every result. It leaves the redactor room for those that turn up later. */
const MAX_SECRETS = 4000;
/** As deep as git follows includes. */
const MAX_INCLUDE_DEPTH = 10;
/** More paths than this in one output are a listing, and not the names of files that it quotes. */
const MAX_MENTIONS = 200;
/** The scans that are kept, for all projects together. */
const MAX_SCANS = 10_000;
/** A project's watches are given back once no run has used them for this long. */
const IDLE_MS = 10 * 60_000;

/** No text can be read from these. */
const binary = /\.(p12|pfx|jks|keystore|kdbx|gz|bz2|xz|zst|gpg|kbx|sw[a-p])$/i;

interface Where {
  conversation: FileView;
  env: Environment;
  /** The directory that its files are still being copied from, if they are. */
  source?: string | undefined;
}

interface Scanned {
  secrets: Secret[];
  /** Its text, if it is a config, which can name further files. */
  text: string;
}

/** Reads the files in which secrets lie: a project's secret files, git's config, and the person's own credentials. */
class SecretSources {
  readonly #trees = new Map<string, { tree: SecretTree; timer: NodeJS.Timeout }>();
  readonly #scans = new Map<string, { version: string; scanned: Promise<Scanned> }>();

  /** The secrets that a conversation's programs could print now. Only files that have changed are read again. */
  async secrets(where: Where, mentions?: Mentions): Promise<Secret[]> {
    const { files, configs } = await this.files(where);
    const scans = [
      ...(await inBatches([...configs, ...toolConfigs(where.env, this.#rootsOf(where))], (path) =>
        this.#scan(path, 'config'),
      )),
      ...(await inBatches([...mentioned(where, mentions), ...keysLast(files).slice(0, MAX_FILES)], (path) =>
        this.#scan(path, 'secrets'),
      )),
    ];
    const inVariables = secretsInFile('config', Buffer.from(gitConfigIn(where.env)), 'config');
    // The files with the fewest come first, so that Terraform's state cannot crowd out a `.env`.
    const perFile = scans.map((scan) => scan?.secrets ?? []).sort((a, b) => a.length - b.length);
    return [...new Set([...inVariables, ...secretsInGitOutput(mentions?.text ?? ''), ...perFile.flat()])].slice(
      0,
      MAX_SECRETS,
    );
  }

  /** As `secrets`, for a directory in which no conversation may work yet. */
  around(workspace: string, env: Environment, mentions?: Mentions): Promise<Secret[]> {
    const conversation = { id: '', workspace, origin: null, machine: null, term: null, permissions: null };
    return this.secrets({ conversation: { ...conversation, mode: 'ask' }, env }, mentions);
  }

  /** The daemon's paths of a conversation's secret files, and of the git configs that hold a credential. */
  async files(where: Where): Promise<{ files: string[]; configs: string[] }> {
    const found = await Promise.all(this.#rootsOf(where).map((root) => this.#treeOf(root).find()));
    const repositories = found.flatMap((each) => each.repositories).slice(0, MAX_FILES);
    const configs = new Set<string>();
    let level = gitConfigs(where.env, repositories);
    for (let depth = 0; level.length > 0 && depth <= MAX_INCLUDE_DEPTH; depth++) {
      const included = await inBatches([...new Set(level)].slice(0, MAX_FILES), async (path) => {
        const scan = await this.#scan(path, 'config');
        if (scan?.secrets.length) configs.add(path);
        return scan ? includesOf(path, scan.text, where.env) : [];
      });
      level = included.flat();
    }
    return { files: found.flatMap((each) => each.files), configs: [...configs] };
  }

  /** The whole repository counts, though the workspace is only a part of it, and so does the original of a copy. */
  #rootsOf({ conversation, env, source }: Where): string[] {
    const topOf = (directory: string) => {
      const { tree } = enclosingRepository(directory);
      return tree === undefined || tree === homeOf({ env }) ? directory : tree;
    };
    const roots = rootsOf(conversation);
    const own = source ? topOf(source) : (roots?.copy ?? topOf(conversation.workspace));
    return [...new Set([own, roots?.origin ?? own, ...addedDirectories(conversation)])];
  }

  #treeOf(root: string): SecretTree {
    const known = this.#trees.get(root);
    known?.timer.refresh();
    if (known) return known.tree;
    const tree = new SecretTree(root);
    const forget = () => {
      this.#trees.delete(root);
      tree.close();
    };
    this.#trees.set(root, { tree, timer: setTimeout(forget, IDLE_MS).unref() });
    return tree;
  }

  /** Undefined if there is no such file to read. */
  async #scan(path: string, kind: FileKind): Promise<Scanned | undefined> {
    const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
    if (!stats?.isFile() || stats.size > MAX_FILE_BYTES || binary.test(path)) return undefined;
    const key = `${kind} ${path}`;
    const version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    const known = this.#scans.get(key);
    if (known?.version === version) return known.scanned;
    if (this.#scans.size >= MAX_SCANS) this.#scans.clear();
    const scanned = scanFile(path, kind);
    this.#scans.set(key, { version, scanned });
    scanned.catch(() => this.#scans.delete(key));
    return scanned;
  }
}

/** One for the daemon, so that conversations in one project share its watches and scans. */
export const secretSources = new SecretSources();

/** A project can have hundreds of keys for its tests, which must not crowd out a `.env`. Their shape gives them away. */
function keysLast(files: string[]): string[] {
  const isKey = (path: string) => Number(/\.(pem|key)$/.test(path));
  return files.toSorted((a, b) => isKey(a) - isKey(b));
}

async function scanFile(path: string, kind: FileKind): Promise<Scanned> {
  // The file may have become a FIFO. One that is gone or closed to the daemon cannot be printed either.
  const bytes = await readFile(path, { flag: constants.O_RDONLY | constants.O_NONBLOCK }).catch((error) => {
    if (!isAbsence(error) && !['EACCES', 'EPERM', 'EISDIR', 'EAGAIN'].includes(systemCode(error) ?? '')) throw error;
    return Buffer.alloc(0);
  });
  const neighbours =
    kind === 'secrets' ? [basename(dirname(path)), ...(await readdir(dirname(path)).catch(() => []))] : [];
  const args: Parameters<typeof secretsInFile> = [basename(path), bytes, kind, neighbours];
  const secrets = isQuickToScan(bytes) ? secretsInFile(...args) : await runJob('secretsInFile', args);
  return { secrets, text: kind === 'config' ? bytes.toString() : '' };
}

/** The secret files that a text names, which may lie anywhere, as in `cat ../other/.env` and in what `grep -r` prints. */
function mentioned({ conversation, env }: Where, mentions: Mentions | undefined): string[] {
  if (!mentions || isRemote(conversation)) return [];
  const words = new Set(mentions.text.match(/(?<![^\s'"`=<>;|&(])[^\s'"`=<>;|&():]{4,1000}/g));
  const paths = secretFilesAmong([...words]).slice(0, MAX_MENTIONS);
  const mounts = paths.length > 0 ? viewMounts(conversation, isSandboxed(conversation)) : [];
  return paths.flatMap((path) => {
    const directory = expandHome(dirname(path).replace(/^\$(HOME|\{HOME\})/, '~'), homeOf({ env }));
    const real = attempt(() => locateAmong(mounts, conversation, directory, mentions.cwd).real);
    return real ? join(real, basename(path)) : [];
  });
}
