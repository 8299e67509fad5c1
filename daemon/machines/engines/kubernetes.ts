import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../../base/environment.ts';
import { AgtError, messageOf } from '../../../base/errors.ts';
import { nameOf } from '../../../system/names.ts';
import type { MachineSettings } from '../../config/schema.ts';
import { containerName, type Engine, excerptOf, LABELS, runEngine } from './engine.ts';
import { CONTAINER, isolationOf, podOf } from './manifests.ts';

const POLL_MS = { first: 100, last: 2000 };
/** Kubernetes would try these again for ever. */
const HOPELESS = /ImagePull|ImageNeverPull|InvalidImageName|Error$/;

interface Status {
  reason?: string;
  message?: string;
}

interface Pod {
  metadata: { deletionTimestamp?: string };
  status: Status & {
    phase: string;
    conditions?: (Status & { type: string; status: string })[];
    containerStatuses?: { name: string; state: { running?: object; waiting?: Status; terminated?: Status } }[];
  };
}

const containerOf = ({ status }: Pod) => status.containerStatuses?.find(({ name }) => name === CONTAINER)?.state;

const isOver = (pod: Pod) =>
  Boolean(pod.metadata.deletionTimestamp || containerOf(pod)?.terminated) || pod.status.phase === 'Failed';

/** Why a pod does not run. */
function obstacleOf(pod: Pod): Status {
  const { waiting, terminated } = containerOf(pod) ?? {};
  const unscheduled = pod.status.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  return terminated ?? waiting ?? unscheduled ?? { reason: pod.status.phase, ...pod.status };
}

const said = ({ reason, message }: Status) =>
  `Kubernetes says: ${excerptOf([reason, message].filter(Boolean).join(': '))}`;

export function kubernetes(settings: MachineSettings, env: Environment, owner: string): Engine {
  const { context, namespace, network, start_timeout } = settings;
  const kubectl = [
    'kubectl',
    ...(context ? [`--context=${context}`] : []),
    ...(namespace ? [`--namespace=${namespace}`] : []),
  ];
  const submit = (verb: string, manifest: object, signal: AbortSignal) =>
    runEngine([...kubectl, verb, '--validate=false', '-f', '-'], env, {
      signal,
      input: nameOf(JSON.stringify(manifest)),
    });
  const discard = (kind: string, copy: string, ...options: string[]) =>
    runEngine([...kubectl, 'delete', kind, containerName(copy), '--ignore-not-found', ...options], env);
  async function get(copy: string, signal?: AbortSignal): Promise<Pod | undefined> {
    const json = await runEngine(
      [...kubectl, 'get', 'pod', containerName(copy), '--ignore-not-found', '-o', 'json'],
      env,
      {
        signal,
      },
    );
    return json ? JSON.parse(json) : undefined;
  }

  async function isolate(copy: string, signal: AbortSignal): Promise<string> {
    return submit('apply', isolationOf(copy, owner), signal).then(
      () =>
        "agt cannot tell that network = false holds: the pod's NetworkPolicy works only if the cluster's network plugin enforces it.",
      (error) => `network = false does not hold, since the pod got no NetworkPolicy. ${messageOf(error)}.`,
    );
  }

  async function untilRunning(copy: string, signal: AbortSignal, warn: (text: string) => void): Promise<void> {
    const deadline = Date.now() + start_timeout * 1000;
    for (let delay = POLL_MS.first; ; delay = Math.min(delay * 1.3, POLL_MS.last)) {
      const pod = await get(copy, signal);
      if (!pod) throw new AgtError('the pod was deleted as it started');
      if (containerOf(pod)?.running) return;
      const obstacle = obstacleOf(pod);
      if (isOver(pod) || HOPELESS.test(obstacle.reason ?? '') || Date.now() > deadline)
        throw new AgtError(said(obstacle));
      // An autoscaler may yet make room.
      if (obstacle.reason === 'Unschedulable') warn(`The pod waits for up to ${start_timeout} s. ${said(obstacle)}.`);
      await sleep(delay, undefined, { signal });
    }
  }

  return {
    exec: (copy, argv) => [...kubectl, 'exec', '-i', containerName(copy), '-c', CONTAINER, '--', ...argv],

    async state(copy, signal) {
      const pod = await get(copy, signal);
      if (!pod || isOver(pod)) return 'gone';
      return containerOf(pod)?.running ? 'running' : 'stopped';
    },

    async start(copy, from, signal, warn) {
      if (from === 'gone') {
        const pod = await podOf(settings, copy, owner);
        const [warning] = await Promise.all([
          !network && isolate(copy, signal),
          discard('pod', copy, '--grace-period=1'),
        ]);
        if (warning) warn(warning);
        await submit('create', pod, signal);
      }
      await untilRunning(copy, signal, warn);
    },

    async remove(copy) {
      await discard('pod', copy, '--wait=false');
      // Whoever may not make one may not delete one either.
      if (!network) await discard('networkpolicy', copy).catch(() => {});
    },

    async list() {
      const names = await runEngine(
        [...kubectl, 'get', 'pods', `--selector=${LABELS.owner}=${owner}`, '-o', 'name'],
        env,
      );
      return names.match(/(?<=^pod\/agt-)\w+$/gm) ?? [];
    },
    removal: (copies) => [...kubectl, 'delete', 'pod,networkpolicy', ...copies.map(containerName)].join(' '),
  };
}
