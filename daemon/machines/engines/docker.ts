import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { attempt } from '../../../base/errors.ts';
import { homeOf } from '../../../system/home.ts';
import type { MachineSettings } from '../../config/schema.ts';
import { bytesOf, containerName, type Engine, IDLE, LABELS, runEngine, UID } from './engine.ts';

const PROXY_VARIABLES = ['http', 'https', 'ftp', 'all'].map((scheme) => `${scheme}_proxy`);

/** Docker copies the proxies in its own config into each new container, unless their variables are given. */
function withoutProxyPasswords(env: Environment): string[] {
  const config = join(env.DOCKER_CONFIG || join(homeOf({ env }), '.docker'), 'config.json');
  const hasPassword = /proxy"\s*:\s*"[^"]*@/i.test(attempt(() => readFileSync(config, 'utf8')) ?? '');
  return hasPassword ? PROXY_VARIABLES.flatMap((name) => [`--env=${name}=`, `--env=${name.toUpperCase()}=`]) : [];
}

/** Docker, or podman, which takes the same commands. */
export function docker(settings: MachineSettings, env: Environment, owner: string): Engine {
  const { engine: program, image, cpus, memory, network, start_timeout } = settings;
  const find = (label: string, options: string[], signal?: AbortSignal) =>
    runEngine([program, 'ps', '--format={{.Names}}', `--filter=label=${label}`, ...options], env, { signal });
  const state: Engine['state'] = async (copy, signal) => {
    const label = `${LABELS.copy}=${copy}`;
    if (await find(label, [], signal)) return 'running';
    return (await find(label, ['--all'], signal)) ? 'stopped' : 'gone';
  };
  const removal = (copies: string[]) => [program, 'rm', '--force', '--volumes', ...copies.map(containerName)];

  return {
    exec: (copy, argv) => [program, 'exec', '-i', containerName(copy), ...argv],
    state,

    async start(copy, from, signal) {
      const create = [
        ...['run', '--detach', `--name=${containerName(copy)}`],
        ...[`--label=${LABELS.copy}=${copy}`, `--label=${LABELS.owner}=${owner}`],
        ...[`--user=${UID}:${UID}`, '--cap-drop=all', '--security-opt=no-new-privileges'],
        ...(network ? [] : ['--network=none']),
        ...(cpus ? [`--cpus=${cpus}`] : []),
        ...(memory ? [`--memory=${bytesOf(memory)}`] : []),
        // podman would pass on the person's proxy variables, which can hold a password.
        ...(program === 'podman' ? ['--http-proxy=false'] : withoutProxyPasswords(env)),
        ...['--entrypoint=bash', image, ...IDLE],
      ];
      const args = from === 'gone' ? create : ['start', containerName(copy)];
      await runEngine([program, ...args], env, { signal, timeout: start_timeout * 1000 });
    },

    async remove(copy) {
      if ((await state(copy)) !== 'gone') await runEngine(removal([copy]), env);
    },
    list: async () => (await find(`${LABELS.owner}=${owner}`, ['--all'])).match(/(?<=^agt-)\w+$/gm) ?? [],
    removal: (copies) => removal(copies).join(' '),
  };
}
