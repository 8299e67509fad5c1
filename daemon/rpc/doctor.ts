import { existsSync, statSync } from 'node:fs';
import type { Environment } from '../../base/environment.ts';
import { messageOf } from '../../base/errors.ts';
import { type Finding, failure } from '../../protocol/checks.ts';
import type { doctorMethods } from '../../protocol/methods/doctor.ts';
import { runJob } from '../../system/jobs.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function doctorHandlers({
  paths,
  models,
  sandbox,
  terminals,
  machines,
}: Services): HandlersOf<typeof doctorMethods> {
  function checkConfig(): { finding: Finding; config?: Config } {
    try {
      const detail = existsSync(paths.config) ? paths.config : `no ${paths.config}, so the defaults hold`;
      return { config: loadConfig(paths), finding: { status: 'ok', detail } };
    } catch (error) {
      return { finding: failure(error, `Correct ${paths.config}.`) };
    }
  }

  async function checkKeys(config: Config | undefined, env: Environment): Promise<Finding> {
    if (!config) return { status: 'skip', detail: 'the config has to be read first' };
    if ((statSync(paths.keys, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) {
      return { status: 'fail', detail: `${paths.keys} is not private`, fix: `Run \`chmod 600 ${paths.keys}\`.` };
    }
    return models.open(undefined, config, env).then(
      ({ id }) => ({ status: 'ok', detail: `set up for ${id}, the default model` }),
      (error) => failure(error, 'Run `agt login PROVIDER`.'),
    );
  }

  async function checkDatabase(): Promise<Finding> {
    const verdict = await runJob('checkIntegrity', [paths.database]).catch(messageOf);
    if (verdict === 'ok') return { status: 'ok', detail: `${paths.database} passes its integrity check` };
    const fix = 'Run `agt daemon stop`, then restore a backup, or move the file aside to start afresh.';
    return { status: 'fail', detail: `${paths.database} is damaged (${verdict})`, fix };
  }

  /** Only `auto` mode cannot do without it. */
  const checkSandbox = (config: Config | undefined): Promise<Finding> =>
    sandbox.check().then(
      () => ({ status: 'ok', detail: 'the sandbox starts' }),
      (error) => ({ ...failure(error, 'Install bubblewrap.'), status: config?.mode === 'auto' ? 'fail' : 'warn' }),
    );

  const checkHost = (): Promise<Finding> =>
    terminals.checkHost().then(
      (count) => ({ status: 'ok', detail: count === undefined ? 'not needed yet' : `it answers; terminals: ${count}` }),
      (error) => failure(error, `See ${paths.host.log}.`),
    );

  const checkMachines = (config: Config, env: Environment) =>
    Object.keys(config.machines).map(async (name) => ({
      name: `machine ${name}`,
      ...(await machines.examine(name, config, env)),
    }));

  return {
    async 'doctor.check'({ caller }) {
      const { finding, config } = checkConfig();
      return [
        { name: 'bubblewrap', ...(await checkSandbox(config)) },
        { name: 'config', ...finding },
        { name: 'keys', ...(await checkKeys(config, caller.env)) },
        { name: 'database', ...(await checkDatabase()) },
        { name: 'pty host', ...(await checkHost()) },
        ...(config ? await Promise.all(checkMachines(config, caller.env)) : []),
      ];
    },
  };
}
