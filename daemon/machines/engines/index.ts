import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { messageOf, UsageError } from '../../../base/errors.ts';
import { expandHome, homeOf } from '../../../system/home.ts';
import type { Paths } from '../../../system/paths.ts';
import { findProgram } from '../../../system/programs.ts';
import type { Config, MachineSettings } from '../../config/schema.ts';
import { docker } from './docker.ts';
import { type Engine, runEngine } from './engine.ts';
import { kubernetes } from './kubernetes.ts';
import { readPodFile } from './manifests.ts';

/** The variables by which an engine's program finds its engine. None holds a secret, so they are stored for `agt rm` and a restart. */
const ENGINE_VARIABLES =
  /^(PATH|HOME|USER|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|KUBECONFIG|AWS_(PROFILE|REGION)|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)|CONTAINER_(HOST|CONNECTION)|CONTAINERS_\w+_?CONF)$/;

export const engineVariablesOf = (env: Environment): Environment =>
  Object.fromEntries(
    Object.entries(env).filter(([name, value]) => ENGINE_VARIABLES.test(name) && !/\/\/[^/]*:[^/]*@/.test(value)),
  );

export function engineOf(settings: MachineSettings, env: Environment, paths: Paths): Engine {
  // Several people may share a cluster.
  const owner = createHash('sha256').update(`${hostname()} ${paths.state}`).digest('hex').slice(0, 16);
  return (settings.engine === 'kubernetes' ? kubernetes : docker)(settings, env, owner);
}

/** A machine's settings, with its pod file and context resolved so that any later shell can use them. Throws if invalid. */
export async function settingsOf(
  name: string,
  config: Config,
  env: Environment,
  paths: Paths,
): Promise<MachineSettings> {
  const settings = Object.hasOwn(config.machines, name) ? config.machines[name] : undefined;
  if (!settings) {
    const names = Object.keys(config.machines).join(', ');
    throw new UsageError(
      `There is no machine "${name}". ${names ? `Use one of ${names}, or describe` : 'Describe'} it under [machines.${name}] in ${paths.config}.`,
    );
  }
  const program = settings.engine === 'kubernetes' ? 'kubectl' : settings.engine;
  if (!findProgram(program, env)) {
    throw new UsageError(`The machine ${name} needs ${program}, which is not on the PATH. Install it.`);
  }
  if (settings.engine !== 'kubernetes') return settings;
  const pod = settings.pod && resolve(paths.configDir, expandHome(settings.pod, homeOf({ env })));
  if (pod) await readPodFile(pod);
  // In another context the pod would seem to be gone, and would be made again there.
  const context =
    settings.context ??
    (await runEngine(['kubectl', 'config', 'current-context'], env).catch((error) => {
      throw new UsageError(`${messageOf(error)}. Set context under [machines.${name}], or KUBECONFIG.`);
    }));
  return { ...settings, pod, context };
}
