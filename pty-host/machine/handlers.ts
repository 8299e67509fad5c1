import { accessSync, constants, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import type { Environment } from '../../base/environment.ts';
import { attempt } from '../../base/errors.ts';
import { type MachineApi, REMOTE_STATE } from '../../protocol/machine.ts';
import { findBash } from '../../system/bash.ts';
import { findOnPath, isProgram } from '../../system/programs.ts';
import type { Handlers } from '../../system/rpc-server.ts';
import { prepareDirectory } from '../../system/terminal-directory.ts';
import { Host } from '../host.ts';
import { Copy } from './copy.ts';
import { fileHandlers } from './files.ts';
import { Results } from './results.ts';
import { Scripts } from './scripts.ts';
import { tunnelHandlers } from './tunnels.ts';

const READY = `${REMOTE_STATE}/ready`;
/** More scripts and edits than a conversation and its delegates have under way at once. */
const MAX_OPEN_CALLS = 32;

function environment(): Environment {
  const { PWD, OLDPWD, SHLVL, _, ...env } = process.env as Environment;
  if (attempt(() => accessSync(env.HOME ?? '', constants.W_OK) ?? true)) return env;
  const HOME = `${REMOTE_STATE}/home`;
  mkdirSync(HOME, { recursive: true });
  return { ...env, HOME };
}

/** The pty host, with what else a daemon on another computer needs. */
export function machineHandlers(): Handlers<MachineApi> {
  const { handlers } = new Host();
  const env = environment();
  const results = new Results(MAX_OPEN_CALLS);
  // Batches of files are large, and travel one at a time.
  const batches = new Results(1);
  const copy = new Copy();
  const scripts = new Scripts(env);
  let lastDaemon: string | undefined;

  return {
    ...handlers,
    ...fileHandlers(results, copy),
    ...tunnelHandlers(),

    open(spec, connection) {
      prepareDirectory(spec.dir, spec.rc);
      const cwd = [spec.cwd, spec.notes.root].find(existsSync) ?? '/';
      return handlers.open({ ...spec, cwd }, connection);
    },

    async greet({ daemon, root }) {
      if (daemon !== lastDaemon) await scripts.cancelAll();
      lastDaemon = daemon;
      await copy.open(root);
      const hasGit = findOnPath('git', env.PATH ?? '', isProgram) !== undefined;
      return { env, bash: (await findBash()).path, hasGit, isReady: existsSync(READY), takesBase: true };
    },
    markReady() {
      writeFileSync(READY, '');
      return null;
    },

    'tree.pull': ({ id, first, quick, leftovers }) =>
      batches.once(id, async () => {
        if (first && leftovers) await copy.followLeftovers();
        return copy.pull(first, quick);
      }),
    'tree.push': ({ id, pieces }) => batches.once(id, () => copy.push(pieces)),
    'tree.setBase': ({ first, entries }) => copy.setBase(first, entries),
    'tree.base': () => ({ base: copy.base }),

    'script.run': (script) => results.once(script.id, () => scripts.run(script)),
    'script.cancel': ({ id }) => scripts.cancel(id),
  };
}
