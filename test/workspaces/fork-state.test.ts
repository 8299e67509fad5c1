// What a fork starts with, and when.
import { expect, test } from 'vitest';
import { REFTABLE_ENV } from '../support/new-git.ts';
import { which } from '../support/process.ts';
import { COMMIT, freshAgt, projectOf, shareAgt } from './support.ts';

const project = shareAgt();

test('the index and sparse checkout that there were, after the original has committed', async () => {
  const p = project(
    `mkdir in out; touch in/a out/b; ${COMMIT}; git sparse-checkout set in; echo s > in/staged; git add in`,
  );
  const id = await p.work('git status --short; ls\na> git commit -qm x; git sparse-checkout disable');
  const [fork] = await p.fork('-m', 'test/b');
  const [[original], [forked]] = [await p.results(id), await p.results(fork)];
  expect(original).toMatch(/A {2}in\/staged\nin\n/);
  expect(forked).toBe(original);
});

test('the rebase that there was, after the original has finished it', async () => {
  const p = project(`echo 0 > f; ${COMMIT}; git branch side; echo main > f; git commit -qam main
    git checkout -q side; echo side > f; git commit -qam side; git rebase main > /dev/null 2>&1 || true`);
  const finish = 'echo both > f; git add f; GIT_EDITOR=true git rebase --continue > /dev/null 2>&1';
  const id = await p.work(`git status --short\n${finish}; git log --format=%s | xargs; git branch --show-current`);
  const [fork] = await p.fork('-m', 'test/b');
  expect(await p.results(id)).toEqual(['UU f\n[exit code 0]', 'side main first\nside\n[exit code 0]']);
  expect(await p.results(fork)).toEqual(await p.results(id));
});

test('its first request goes out while its files are being copied, and its first call waits for them', async () => {
  const agt = await freshAgt();
  const p = projectOf(agt, 'echo content > f');
  const copying = p.barrier('copying');
  agt.sh(`printf '#!/bin/bash\\n${copying.wait}; exec ${which('cp')} "$@"\\n' > ../bin/cp; chmod +x ../bin/cp`);
  await p.work('cat f');
  const forking = agt.start(['fork', '-m', 'test/b'], { cwd: p.path });
  await copying.reached();
  await agt.model.requested(({ model }) => model === 'b');
  agt.sh('rm ../bin/cp');
  copying.lift();
  const fork = (await forking.done).stdout.trim();
  await p.ok('wait', fork);
  expect(await p.results(fork)).toEqual(['content\n[exit code 0]']);
});

test.skipIf(!REFTABLE_ENV)('the commit and the cherry-pick that there were, in a reftable repository', async () => {
  const p = projectOf(
    await freshAgt({ env: REFTABLE_ENV }),
    `echo 0 > f; ${COMMIT}; git branch side; echo main > f; git commit -qam main
    git checkout -q side; echo side > f; git commit -qam side; git cherry-pick main > /dev/null 2>&1 || true`,
  );
  const look = 'git rev-parse --show-ref-format; git log --no-walk=unsorted --format=%s HEAD CHERRY_PICK_HEAD | xargs';
  await p.work(`${look}\na> git commit -qam both`);
  const [fork] = await p.fork('-m', 'test/b');
  expect(await p.results(fork)).toEqual(['reftable\nside main\n[exit code 0]']);
});
