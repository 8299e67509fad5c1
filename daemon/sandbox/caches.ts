// Package managers and browsers must write below the home directory. Their variables send them to private directories.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { attempt } from '../../base/errors.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import type { Scope } from '../core/scope.ts';
import { follow, type Mount, mountOver, tryLstat } from './mounts.ts';

interface Cache {
  variable: string;
  /** Where it is if the variable is unset. Its private twin has the same path below the project's caches. */
  usual: string;
  /** Directories in it whose entries are linked into the twin, so that the person's settings and browsers are found. */
  shown?: string[];
  /** Builds read their dependencies from it. With no network to fill a twin, the person's is of more use. */
  holdsSources?: boolean;
  /** Entries that are not linked, because the program must write to them. */
  except?: RegExp;
  /** It is set only in a workspace with this file, because npm warns of a variable that it does not know. */
  onlyWith?: string;
}

const caches: Cache[] = [
  {
    variable: 'XDG_CACHE_HOME',
    usual: '.cache',
    shown: ['ms-playwright', 'Cypress', 'huggingface/hub'],
    except: /^\./,
  },
  { variable: 'XDG_CONFIG_HOME', usual: '.config', shown: ['.'], except: /^(chromium|google-chrome|configstore)/ },
  {
    variable: 'XDG_DATA_HOME',
    usual: '.local/share',
    shown: ['.', 'uv/python'],
    except: /^(uv|pnpm|virtualenv|\..*)$/,
  },
  { variable: 'npm_config_cache', usual: '.npm' },
  { variable: 'npm_config_store_dir', usual: '.local/share/pnpm/store', onlyWith: 'pnpm-lock.yaml' },
  { variable: 'YARN_GLOBAL_FOLDER', usual: '.yarn/berry', holdsSources: true },
  { variable: 'BUN_INSTALL_CACHE_DIR', usual: '.bun/install/cache' },
  { variable: 'PUPPETEER_CACHE_DIR', usual: '.cache/puppeteer', shown: ['chrome', 'chrome-headless-shell', 'firefox'] },
  { variable: 'PIP_CACHE_DIR', usual: '.cache/pip' },
  { variable: 'UV_CACHE_DIR', usual: '.cache/uv' },
  { variable: 'GOCACHE', usual: '.cache/go-build' },
  { variable: 'GOPATH', usual: 'go', holdsSources: true },
  { variable: 'GOMODCACHE', usual: 'go/pkg/mod', holdsSources: true },
  { variable: 'CARGO_HOME', usual: '.cargo', holdsSources: true, shown: ['.'], except: /^(?!config(\.toml)?$)/ },
];

/** Keeps the command line short. A real directory has a few dozen. */
const MAX_LINKS = 500;

/**
 * Takes pairs of a directory and the entries to link into it, one on each line, and then `--` and a command. It runs
 * inside the sandbox, because an earlier run may have put a symlink to anywhere in a directory's place.
 */
const LINK_AND_RUN = `set -f; IFS='
'
while [ "$1" != -- ]; do { { [ -d "$1" ] || mkdir -p "$1"; } && ln -s -t "$1" -- $2; } 2>/dev/null; shift 2; done
shift; exec "$@"`;

/** The variables that name a project's private caches in `directory`, and an argv prefix that prepares them. */
export function privateCaches(
  scope: Scope,
  layout: Mount[],
  directory: string,
): { env: Environment; prefix: string[] } {
  const accessTo = (path: string) => attempt(() => mountOver(layout, follow(layout, path)).access);
  const env: Environment = {};
  const links: string[] = [];
  for (const { variable, usual, shown = [], holdsSources, except, onlyWith } of caches) {
    const persons = scope.env[variable] || expandHome(`~/${usual}`, homeOf(scope));
    if (accessTo(persons) === 'write' && !persons.startsWith('/tmp/')) continue;
    if (holdsSources && scope.config.sandbox.network === false && tryLstat(persons)) continue;
    if (onlyWith && !tryLstat(join(scope.conversation.workspace, onlyWith))) continue;
    const twin = join(directory, usual);
    env[variable] = twin;
    for (const below of shown) {
      const entries = (attempt(() => readdirSync(join(persons, below))) ?? [])
        .filter((name) => !except?.test(name) && !name.includes('\n') && !tryLstat(join(twin, below, name)))
        .slice(0, MAX_LINKS)
        .map((name) => join(persons, below, name))
        .filter((path) => accessTo(path) !== 'hidden');
      if (entries.length > 0) links.push(join(twin, below), entries.join('\n'));
    }
  }
  // The caches are another mount than the workspace, so uv's hard links would fail with a warning.
  if (env.UV_CACHE_DIR) env.UV_LINK_MODE = 'copy';
  return { env, prefix: links.length > 0 ? ['/bin/sh', '-c', LINK_AND_RUN, 'agt-sandbox', ...links, '--'] : [] };
}
