// What is asked of Kubernetes for a copy.
import { readFile } from 'node:fs/promises';
import { messageOf, UsageError } from '../../../base/errors.ts';
import { decode } from '../../../system/encoding.ts';
import type { MachineSettings } from '../../config/schema.ts';
import { bytesOf, containerName, IDLE, LABELS, UID } from './engine.ts';

export const CONTAINER = 'agt';

type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Later layers win. Tables merge, and anything else is replaced. */
function merge(...layers: unknown[]): Fields {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.filter(isFields).flatMap((layer) => Object.entries(layer))) {
    if (value !== undefined) merged.set(key, isFields(value) ? merge(merged.get(key), value) : value);
  }
  return Object.fromEntries(merged);
}

const metadataOf = (copy: string, owner: string) => ({
  name: containerName(copy),
  labels: { [LABELS.copy]: copy, [LABELS.owner]: owner },
});

/** The person's further parts of the pod: a spec, or a whole manifest. */
export async function readPodFile(path: string): Promise<{ metadata?: unknown; spec: Fields }> {
  const { load } = await import('js-yaml');
  try {
    const given = load(decode(await readFile(path)) ?? '');
    if (!isFields(given)) throw new Error("it is not a pod's spec");
    const { metadata, apiVersion, kind, spec, ...rest } = given;
    return { metadata, spec: merge(rest, spec) };
  } catch (error) {
    throw new UsageError(`${path}: ${messageOf(error).split('\n')[0]}. Correct it, or the machine's \`pod\`.`);
  }
}

export async function podOf(
  { image, cpus, memory, pod }: MachineSettings,
  copy: string,
  owner: string,
): Promise<Fields> {
  const { metadata, spec } = pod ? await readPodFile(pod) : { metadata: {}, spec: {} as Fields };
  const given = [spec.containers].flat().filter(isFields);
  const ours = given.find(({ name = CONTAINER }) => name === CONTAINER);
  const unprivileged = {
    runAsNonRoot: true,
    privileged: false,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'], add: [] },
  };
  const container = merge(
    { imagePullPolicy: 'IfNotPresent', resources: { limits: { cpu: cpus, memory: memory && bytesOf(memory) } } },
    ours,
    { name: CONTAINER, image, command: ['bash', ...IDLE], securityContext: unprivileged },
  );
  const usual = {
    securityContext: { runAsUser: UID, runAsGroup: UID, seccompProfile: { type: 'RuntimeDefault' } },
    enableServiceLinks: false,
    terminationGracePeriodSeconds: 1,
  };
  const fixed = {
    containers: [container, ...given.filter((each) => each !== ours)],
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: merge(metadata, metadataOf(copy, owner)),
    spec: merge(usual, spec, fixed),
  };
}

/** With no rules, it allows nothing in or out. */
export const isolationOf = (copy: string, owner: string): Fields => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  metadata: metadataOf(copy, owner),
  spec: { podSelector: { matchLabels: { [LABELS.copy]: copy } }, policyTypes: ['Ingress', 'Egress'] },
});
