import { describe, expect, test } from 'vitest';
import { COMMIT, obey, shareAgt } from './support.ts';

const project = shareAgt();

const idOf = async (p, id, text) =>
  String((await p.agt.log(id)).find((entry) => entry.type !== 'user' && JSON.stringify(entry).includes(text)).id);
const messagesOf = async (p, id) => (await p.agt.log(id)).filter(({ type }) => type === 'user').map(({ text }) => text);

describe('rewind', () => {
  test('takes back the latest message, its files and its shell, and redo returns to them', async () => {
    const p = project('mkdir one two');
    const id = await p.work('cd one; export STAGE=1; echo 1 > ../a');
    await p.send(id, 'cd ../two; export STAGE=2; echo 2 > ../a; touch ../b');
    p.sh('echo mine > notes');
    const whole = await p.agt.log(id);

    expect(await p.ok('rewind')).toBe('do cd ../two; export STAGE=2; echo 2 > ../a; touch ../b');
    expect(p.files()).toEqual({ a: '1\n', notes: 'mine\n' });
    expect(await messagesOf(p, id)).toHaveLength(1);

    await p.ok('redo');
    expect(p.files()).toEqual({ a: '2\n', b: '', notes: 'mine\n' });
    expect(await p.agt.log(id)).toEqual(whole);
    await p.send(id, 'echo $STAGE $(basename $PWD)');
    expect((await p.results(id)).at(-1)).toContain('2 two');

    await p.ok('rewind');
    await p.ok('rewind');
    await p.send(id, 'echo $STAGE $(basename $PWD)');
    expect((await p.results(id)).at(-1)).toContain('1 one');
    expect(p.agt.model.requests.at(-1).raw).not.toContain('STAGE=2');
  });

  test('goes to a step, from which the run can be resumed', async () => {
    const p = project();
    const id = await p.work('echo 1 >> log\necho 2 >> log\necho 3 >> log');
    expect(await p.ok('rewind', '--to', await idOf(p, id, 'echo 2'))).toBe('');
    expect(p.files()).toEqual({ log: '1\n' });
    expect(await p.results(id)).toHaveLength(1);
    await p.ok('resume', id);
    expect(p.files()).toEqual({ log: '1\n2\n3\n' });
    await p.ok('undo');
    expect(p.files()).toEqual({});
  });

  test('goes to the very start', async () => {
    const p = project();
    const id = await p.work('touch first');
    await p.ok('rewind', id);
    expect(await p.agt.log(id)).toEqual([]);
    await p.send(id, 'touch second');
    expect(p.agt.model.requests.at(-1).raw).not.toContain('touch first');
    expect(p.files()).toEqual({ second: '' });
  });

  test('takes only the files, or only the conversation', async () => {
    const p = project();
    const id = await p.work('touch a');
    await p.send(id, 'touch b');
    await p.ok('rewind', '--only', 'files');
    expect([p.files(), (await messagesOf(p, id)).length]).toEqual([{ a: '' }, 2]);
    await p.ok('redo');
    await p.ok('rewind', '--only', 'conversation');
    expect([p.files(), (await messagesOf(p, id)).length]).toEqual([{ a: '', b: '' }, 1]);
  });

  test('stops the run first', async () => {
    const p = project();
    const id = await p.work('touch a');
    const command = p.barrier('live');
    await p.ok('send', '-d', id, `do touch b; ${command.wait}`);
    await command.reached();
    await p.ok('rewind', id);
    expect(p.files()).toEqual({ a: '' });
    expect((await p.info(id)).status).toBe('done');
  });

  test('changes nothing on a conflict, or for an entry that is no message or call', async () => {
    const p = project();
    const id = await p.work('echo agent | tee a > b');
    p.sh('echo mine > a');
    const [files, log] = [p.files(), await p.agt.log(id)];
    expect(await p.run('rewind')).toMatchObject({ code: 1, stderr: expect.stringContaining('conflict in a') });
    expect(await p.run('rewind', '--to', '99999999')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('not a message or a call'),
    });
    expect([p.files(), await p.agt.log(id)]).toEqual([files, log]);
  });

  test('redo after a new message swaps the two endings, and loses neither', async () => {
    const p = project();
    const id = await p.work('touch base');
    await p.send(id, 'echo old > f');
    await p.ok('rewind');
    await p.send(id, 'echo new > f');
    for (const ending of ['old', 'new', 'old']) {
      await p.ok('redo');
      expect(p.files()).toEqual({ base: '', f: `${ending}\n` });
      expect(await messagesOf(p, id)).toEqual(['do touch base', `do echo ${ending} > f`]);
    }
  });

  test('survives a restart, and shows no second conversation', async () => {
    const p = project();
    const id = await p.work('touch a');
    const listed = (await p.agt.json(['ls', '--all'])).length;
    await p.ok('rewind');
    await p.agt.crash('daemon');
    expect(await p.agt.json(['ls', '--all'])).toHaveLength(listed);
    await p.ok('redo', id);
    expect([p.files(), await messagesOf(p, id)]).toEqual([{ a: '' }, ['do touch a']]);
  });

  test('leaves a fork of the cut-off part working, also after its parent is deleted', async () => {
    const p = project(`touch base; ${COMMIT}`);
    const id = await p.work('touch a');
    await p.send(id, 'touch b');
    const [fork] = await p.fork('-p', 'do touch c');
    await p.ok('rewind', id);
    await p.send(id, 'touch other');
    await p.send(fork, 'ls | xargs');
    expect((await p.results(fork)).at(-1)).toContain('a b base c');
    await p.ok('rm', id);
    expect(await messagesOf(p, fork)).toEqual(['do touch a', 'do touch b', 'do touch c', 'do ls | xargs']);
    await p.send(fork, 'true');
  });

  test('is not quoted by a later compaction', async () => {
    const p = project();
    const id = await p.work('echo kept');
    await p.send(id, 'echo regretted');
    await p.ok('rewind');
    await p.send(id, 'echo instead');
    const asked = p.agt.model.requests.length;
    p.agt.model.script = () => 'a summary';
    await (await p.agt.connect())
      .call('conversation.compact', { conversation: id, caller: p.agt.caller() })
      .finally(() => {
        p.agt.model.script = obey;
      });
    await p.send(id, 'true');
    const later = p.agt.model.requests.slice(asked).map(({ raw }) => raw);
    expect(later.at(-1)).toMatch(/a summary/);
    expect(later.join()).not.toContain('regretted');
  });

  test('is followed by those who watch', async () => {
    const p = project();
    const id = await p.work('echo kept-line');
    await p.send(id, 'echo regretted-line');
    const view = p.agt.tty(['attach', id], { cwd: p.path, rows: 40 });
    await view.until('do echo regretted-line');
    await p.ok('rewind', id);
    await expect.poll(() => view.text()).not.toContain('do echo regretted-line');
    expect(view.text()).toContain('do echo kept-line');
    await p.ok('redo', id);
    await view.until('do echo regretted-line');

    view.type('/rewind\r');
    await expect.poll(() => messagesOf(p, id)).toEqual(['do echo kept-line']);
    await view.until('do echo regretted-line');
    view.type(' again\r');
    await expect.poll(() => messagesOf(p, id)).toEqual(['do echo kept-line', 'do echo regretted-line again']);
  });
});
