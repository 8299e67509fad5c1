// A container's files and its mirror, when something else happens meanwhile.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ENGINE } from '../support/engine.ts';
import { bash, call, steps } from '../support/model.ts';
import { COMMIT, hasEngine, withMachine } from './support.ts';

const refusal = (words) => ({ code: 1, stderr: expect.stringMatching(words) });

describe.skipIf(!hasEngine)('a container and its mirror (needs an engine, or bubblewrap)', () => {
  // A pod that stops loses its files.
  test.skipIf(ENGINE === 'kubernetes')(
    'a stopped container and a new daemon know which side changed what',
    async () => {
      const agt = await withMachine({ files: { 'old.txt': 'old\n', 'notes.txt': 'notes\n' } });
      await agt.work(['echo wrong >a.txt; mkdir build; echo built >build/out']);
      const { id, workspace } = await agt.find();
      agt.inContainer(id, 'rm old.txt');
      agt.engine('stop', `agt-${id}`);
      await agt.crash('daemon');
      agt.sh('echo edited >notes.txt', { cwd: workspace });

      agt.shadowEngine('echo no route >&2; exit 1');
      expect(await agt.run(['undo', 'c'])).toMatchObject(refusal(/Nothing was changed.*out of reach/));
      expect(await agt.run(['rm', 'c'])).toMatchObject(refusal(/Nothing was deleted.*out of reach/));
      agt.shadowEngine();
      await expect.poll(async () => (await agt.run(['undo', 'c'])).code).toBe(0);

      const listing = 'cat a.txt notes.txt; ls *.txt';
      expect(agt.sh(listing, { cwd: workspace })).toBe('a\nedited\na.txt\nnotes.txt\n');
      expect(agt.inContainer(id, `${listing}; cat build/out`)).toBe('a\nedited\na.txt\nnotes.txt\nbuilt\n');
    },
  );

  test('edits in the mirror that the container overwrites or deletes can be recalled', async () => {
    const script = steps(bash('until [ -e /tmp/go ]; do echo waiting; sleep .1; done; echo agent >a.txt; rm b.txt'));
    const agt = await withMachine({ script, files: { 'b.txt': 'b\n' } });
    const id = await agt.ok(agt.args('auto', '-d'));
    await expect.poll(async () => (await agt.run(['term', 'read', 'c'])).stdout).toMatch(/^waiting$/m);
    const { workspace: cwd } = await agt.find();
    agt.sh('echo mine | tee a.txt b.txt c.txt', { cwd });
    agt.inContainer(id, 'touch /tmp/go');
    await agt.ok(['wait', 'c']);
    expect(agt.sh('cat *.txt', { cwd })).toBe('agent\nmine\n');
    const [, recall] = /agt recall (\d+)` puts back: a.txt, b.txt/.exec(await agt.ok(['log', 'c']));
    await agt.ok(['recall', recall]);
    await agt.ok(['diff', 'c']);
    expect(agt.inContainer(id, 'cat *.txt')).toBe('mine\nmine\nmine\n');
  });

  test("the person's secrets and other branches stay out, and setup and checks are taken back", async () => {
    const agt = await withMachine({
      settings: 'setup = "cp .env.example .env; echo setup >>a.txt"',
      files: { '.env.example': 'todo\n', '../home/.config/git/ignore': '*.mine\n' },
    });
    agt.write({ '.env': 'persons-own\n', 'keys/deploy.pem': 'persons-own\n', 'diary.mine': 'private\n' });
    agt.sh('git branch private; echo stashed >a.txt; git -c user.name=t -c user.email=t@example.com stash -q');
    const [seen] = await agt.work(['cat a.txt; ls .env keys/* *.mine | wc -l; cp .env.example .env; echo k >own.key']);
    expect(seen).toMatch(/^a\n.*^0\n/ms);
    const { id, workspace: cwd } = await agt.find();
    expect(agt.sh("git for-each-ref --format='%(refname)'; ! grep -r persons-own .", { cwd })).toBe(
      'refs/heads/main\n',
    );

    const [{ check }] = await agt.json(['compare', 'c', '--check', 'rm own.key .env; echo check | tee a.txt report']);
    expect([check, agt.inContainer(id, 'cat own.key .env a.txt; ls')]).toEqual([0, 'k\ntodo\na\na.txt\nown.key\n']);
    expect(await agt.ok(['recall', '--all'])).toMatch(/(?=.*setup of)(?=.*check of)/s);
    await agt.ok(['pick', 'c']);
    expect(agt.sh('cat .env keys/* own.key diary.mine')).toBe('persons-own\npersons-own\nk\nprivate\n');
  });

  test('a branch holds what git tracks in the container, and nothing that was never sent there', async () => {
    const agt = await withMachine();
    agt.sh(`truncate -s 51M weights.bin; git add -A; ${COMMIT} -m weights; git branch topic/old`);
    await agt.work([
      'git checkout -qb topic; mkdir build; echo 1 >build/committed; git add -f build; git commit -qam first',
      'git branch -m topic/new; echo aside >a.txt; git stash -q; echo 2 >build/staged; git add -f build/staged',
    ]);
    const { workspace: cwd } = await agt.find();
    expect(agt.sh('git branch --show-current; git show stash:a.txt', { cwd })).toBe('topic/new\naside\n');
    await agt.ok(['pick', 'c', '--branch', 'won']);
    expect(agt.sh('git diff --name-status main won')).toBe('A\tbuild/committed\nA\tbuild/staged\n');
  });

  test('undo names what only the container has, and rm refuses to destroy it', async () => {
    const agt = await withMachine();
    await agt.work([
      call('write_file', { path: 'plan.local', content: 'ignored\n' }),
      'echo b >a.txt; truncate -s 51M data.bin; git init -q vendor',
    ]);
    const { id, workspace } = await agt.find();
    expect(existsSync(`${workspace}/plan.local`)).toBe(true);
    expect(await agt.json(['undo', 'c'])).toMatchObject({ skipped: ['data.bin', 'vendor/.git'] });
    await agt.ok(['redo', 'c']);
    await agt.ok(['pick', 'c']);
    expect(await agt.run(['rm', 'c'])).toMatchObject(refusal(/could not be fetched: data.bin, vendor\/.git/));

    const malformed = 'printf "tree %s\\nauthor nobody\\n\\nbad" $(git write-tree)';
    const hash = 'git hash-object -t commit -w --literally --stdin';
    agt.inContainer(id, `rm -rf data.bin vendor; ${malformed} | ${hash} >.git/refs/heads/bad; touch later`);
    expect(await agt.run(['rm', 'c'])).toMatchObject(refusal(/commits that could not be fetched/));
    expect(existsSync(`${workspace}/later`)).toBe(true);
    await agt.ok(['rm', 'c', '--force']);
    await expect.poll(agt.containers).not.toContain(id);
  });
});
