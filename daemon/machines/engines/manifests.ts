// What is asked of Kubernetes for a copy.

import { readFile } from 'node:fs/promises';
import { messageOf, UsageError } from '../../../base/errors.ts';
import { isTable, merge, type Table } from '../../../base/tables.ts';
import { decode } from '../../../system/encoding.ts';
import type { MachineSettings } from '../../config/schema.ts';
import { bytesOf, containerName, IDLE, LABELS, UID } from './engine.ts';

export const CONTAINER = 'agt';

const metadataOf = (copy: string, owner: string) => ({
  name: containerName(copy),
  labels: { [LABELS.copy]: copy, [LABELS.owner]: owner },
});

/** The person's further parts of the pod: a spec, or a whole manifest. */
export async function readPodFile(path: string): Promise<{ metadata?: unknown; spec: Table }> {
  const { load } = await import('js-yaml');
  try {
    const given = load(decode(await readFile(path)) ?? '');
    if (!isTable(given)) throw new Error("it is not a pod's spec");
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
): Promise<Table> {
  const { metadata, spec } = pod ? await readPodFile(pod) : { metadata: {}, spec: {} as Table };
  const given = [spec.containers].flat().filter(isTable);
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
export const isolationOf = (copy: string, owner: string): Table => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  metadata: metadataOf(copy, owner),
  spec: { podSelector: { matchLabels: { [LABELS.copy]: copy } }, policyTypes: ['Ingress', 'Egress'] },
});
