import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { bash, steps } from '../support/model.ts';
import { which } from '../support/process.ts';
import { useInternet } from './internet.ts';
import { hasBubblewrap } from './support.ts';

test.skipIf(!hasBubblewrap || !which('curl'))(
  'with bubblewrap and curl: a host that nobody is there to allow is refused after a minute, unless the config says to ask',
  async () => {
    const { env } = await useInternet();
    const script = steps(bash('curl -fsS http://a.test'), bash('curl -fsS http://a.test'));
    const [unset, told, watched] = await Promise.all(
      ['', '[sandbox]\nnetwork = "ask"', ''].map((config) => useAgt({ env, script, config })),
    );
    await told.ok(['run', '-d', '--mode', 'auto', 'go']);
    await watched.tty(['run', '--mode', 'auto', 'go']).until('Allow?');
    await told.request();

    const { entries, results } = await unset.perform([script({ step: 0 }), script({ step: 1 })], ['--mode', 'auto']);
    for (const result of results) expect(result).toContain('nobody was watching for a minute');
    expect(entries.filter(({ decision }) => decision === 'deny')).toHaveLength(1);
    for (const agt of [told, watched]) expect(await agt.json(['pending'])).toHaveLength(1);
  },
  120_000,
);
