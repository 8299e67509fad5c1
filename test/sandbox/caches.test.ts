import { existsSync, readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { useAgt, users } from '../support/agt.ts';
import { which } from '../support/process.ts';
import { attempts, GIT_INIT, hasBubblewrap, inAuto, succeeded } from './support.ts';

describe.skipIf(!hasBubblewrap)('with bubblewrap', () => {
  test.each(users)("as %s: caches last, belong to one project, and cannot touch the person's", async (user) => {
    // The machine's /tmp is hidden, and a test's home is in it.
    const agt = await useAgt({ user, files: { 'other/f': '' } });
    const home = agt.sh('mktemp -d /var/tmp/agt-test-XXXXXX').trim();
    const options = { env: { HOME: home } };
    try {
      agt.sh(
        'mkdir -p ~/.npm ~/.cache/ms-playwright/chromium-1 ~/.config/tool ~/.config/gh; echo mine > ~/.config/tool/rc; echo token > ~/.config/gh/hosts.yml',
        options,
      );
      const before = agt.sh('find ~ -printf "%p %s\\n"', options);
      const tried = attempts({
        private: 'mkdir -p "$npm_config_cache" && touch "$npm_config_cache/kept" && mkdir "$XDG_CONFIG_HOME/new"',
        settings: 'grep mine "$XDG_CONFIG_HOME/tool/rc"',
        browser: 'ls "$XDG_CACHE_HOME/ms-playwright/chromium-1/" && mkdir "$XDG_CACHE_HOME/ms-playwright/firefox-1"',
        npm: 'touch ~/.npm/planted',
        cache: 'touch ~/.cache/planted',
        linked: 'echo planted >> "$XDG_CONFIG_HOME/tool/rc"',
        token: 'grep token "$XDG_CONFIG_HOME/gh/hosts.yml"',
        // The next sandbox must not follow this when it links the person's entries.
        trap: 'rm -r "$XDG_CACHE_HOME/ms-playwright" && ln -s ~/.npm "$XDG_CACHE_HOME/ms-playwright"',
      });
      expect(succeeded((await inAuto(agt, [tried], [], options)).results[0])).toEqual([
        'private',
        'settings',
        'browser',
        'trap',
      ]);
      const look = ['ls "$npm_config_cache"'];
      expect((await inAuto(agt, look, [], options)).results[0]).toBe('kept\n[exit code 0]');
      expect((await inAuto(agt, look, ['-C', 'other'], options)).results[0]).toContain('No such file');
      expect(agt.sh('find ~ -printf "%p %s\\n"', options)).toBe(before);
      expect((await agt.run(['doctor'])).stdout).toMatch(/caches +[1-9]\d* kB/);
    } finally {
      agt.sh(`rm -r ${home}`);
    }
  });

  test('caches that no sandbox has used for a month are deleted', async () => {
    const agt = await useAgt({ files: { 'other/f': '' } });
    const old = await inAuto(agt, ['mkdir -p "$GOMODCACHE/m" && chmod -R a-w "$GOMODCACHE"'], ['-C', 'other']);
    const [stale] = readdirSync(agt.paths.caches);
    await inAuto(agt, ['true']);
    agt.sh(`echo ${Date.now() - 31 * 24 * 3600_000} > ${agt.paths.caches}/${stale}/used`);
    await agt.ok(['rm', old.id]);
    await expect.poll(() => readdirSync(agt.paths.caches).length).toBe(1);
    expect(existsSync(`${agt.paths.caches}/${stale}`)).toBe(false);
  });

  test.skipIf(!which('git-lfs'))(
    "with git-lfs: status and diff work, and the person's objects are out of reach",
    async () => {
      const agt = await useAgt({ files: { 'a.bin': 'a', 'b.bin': 'b' } });
      agt.sh(`${GIT_INIT}; git lfs install --local; git lfs track '*.bin'; git add -A`);
      agt.sh('git -c user.name=t -c user.email=t@example.com commit -qm big; touch -d "-1 hour" a.bin');
      const { results } = await inAuto(agt, [
        'echo c > b.bin; git status --short && git diff | grep -c ^+oid; rm -rf .git/lfs/*',
      ]);
      expect(results).toEqual([' M b.bin\n1\n[exit code 0]']);
      expect(agt.sh('find .git/lfs/objects -type f | wc -l')).toBe('2\n');
    },
  );
});
