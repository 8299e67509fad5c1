import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { podOf } from '../../daemon/machines/engines/manifests.ts';
import { SCRIPTED } from '../agents/support.ts';
import { useAgt } from '../support/agt.ts';
import { bash, steps } from '../support/model.ts';

const BOX = '[machines.box]\nengine = "podman"\nimage = "dev"\n';

/** With an engine that does not answer. */
async function withoutEngine(options) {
  const agt = await useAgt({ config: `${BOX}[agents.mine]\ncommand = ${JSON.stringify(SCRIPTED)}`, ...options });
  agt.sh(`printf '#!/bin/sh\\necho Cannot connect to the engine >&2; exit 125' >../bin/podman; chmod +x ../bin/podman`);
  return agt;
}

test('what cannot be on a machine is refused before anything is made', async () => {
  const agt = await withoutEngine();
  await agt.ok(['term', 'new', 'mine']);
  const refusals = [
    [['--on', 'other'], /no machine "other". Use one of box/],
    [['--on', ''], /--on is empty/],
    [['--on', 'box', '-m', 'agent/mine'], /Its key would have to go there/],
    [['--on', 'box', '--add-dir', '.'], /--add-dir cannot/],
    [['--on', 'box', '--term', 'mine'], /--term cannot/],
  ];
  for (const [flags, words] of refusals) {
    expect(await agt.run(['run', ...flags, 'go'])).toMatchObject({ code: 2, stderr: expect.stringMatching(words) });
  }
  expect(await agt.json(['ls', '--all'])).toEqual([]);
  await agt.ok(['run', '-n', 'here', 'go']);
  const sending = (await agt.connect()).call('conversation.send', {
    conversation: 'here',
    text: 'x',
    options: { on: 'box' },
    caller: agt.caller(),
  });
  await expect(sending).rejects.toThrow('stays on its machine');
  expect(await agt.json(['machines'])).toEqual([{ name: 'box', engine: 'podman', image: 'dev', conversations: [] }]);
});

test('an engine that does not answer fails the run in its own words, and nothing runs here', async () => {
  const agt = await withoutEngine({ script: steps(bash('touch ~/ran')) });
  const { code, stderr } = await agt.run(['run', '-n', 'c', '--on', 'box', '--mode', 'yolo', 'go']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('podman says: Cannot connect to the engine')]);
  expect(existsSync(`${agt.home}/ran`)).toBe(false);
  expect((await agt.run(['doctor'])).stdout).toMatch(/machine box.*Cannot connect/);
  expect((await agt.run(['rm', 'c'])).stderr).toContain('leave it behind with --force');
  await agt.ok(['rm', 'c', '--force']);
});

test("a person's pod file adds to the pod, and cannot make it privileged", async () => {
  const yaml = `\ufeffmetadata: { labels: { team: blue } }\r
spec:\r
  automountServiceAccountToken: true\r
  nodeSelector: { disk: ssd }\r
  containers:\r
    - { securityContext: { privileged: true }, resources: { requests: { cpu: 1 } } }\r
    - { name: database, image: postgres }\r\n`;
  const agt = await useAgt({ files: { 'pod.yaml': yaml, 'broken.yaml': 'a: [\nb' } });
  const settings = { image: 'dev', cpus: 2, memory: '4G' };
  expect(await podOf({ ...settings, pod: `${agt.project}/pod.yaml` }, 'abc', 'me')).toMatchObject({
    metadata: { name: 'agt-abc', labels: { team: 'blue', 'agt.copy': 'abc' } },
    spec: {
      automountServiceAccountToken: false,
      nodeSelector: { disk: 'ssd' },
      containers: [
        {
          image: 'dev',
          securityContext: { privileged: false },
          resources: { limits: { cpu: 2, memory: 2 ** 32 }, requests: { cpu: 1 } },
        },
        { name: 'database' },
      ],
    },
  });
  await expect(podOf({ ...settings, pod: `${agt.project}/broken.yaml` }, 'abc', 'me')).rejects.toThrow(
    /broken.yaml: .*\(\d:\d\)/,
  );
});
