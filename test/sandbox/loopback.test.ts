import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { useAgt, users } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { isAlive, kill, start } from '../support/process.ts';
import { get, hasBubblewrap, inAuto, serve, startServer } from './support.ts';

const inNewTerminal = (name, command) => [call('new_terminal', { name }), bash(command, { terminal: name })];

async function carryOn(agt, id, replies) {
  agt.model.script = steps(...replies);
  await agt.ok(['send', id, 'go on']);
  return agt.model.requests.at(-1).results.at(-1);
}

function keepers(agt) {
  const directory = join(agt.paths.sandboxes, 'keepers');
  return readdirSync(directory).map((name) => join(directory, name, 'kept.json'));
}

const recordOf = (file) => JSON.parse(readFileSync(file, 'utf8'));

async function freePort() {
  const { port, close } = await serve();
  await close();
  return port;
}

const fetched = (port) =>
  fetch(`http://127.0.0.1:${port}`, { headers: { connection: 'close' } }).then(
    (response) => response.text(),
    () => 'nothing',
  );

describe.skipIf(!hasBubblewrap).each(users)('the loopback of a sandbox, as %s', (user) => {
  test("is shared by a conversation's terminals across a crash, and ends with the last of them", async () => {
    const port = await freePort();
    const agt = await useAgt({ user, config: `[sandbox]\nports = [${port}]` });
    const { id } = await inAuto(agt, [`echo shared > /tmp/note; ${startServer(port, 'served')}`]);
    expect(await fetched(port)).toBe('served');
    const listening = new RegExp(`(\\w+):${port.toString(16).toUpperCase().padStart(4, '0')} 0+:0000 0A`, 'g');
    const addresses = [...readFileSync('/proc/net/tcp', 'utf8').matchAll(listening)].map(([, address]) => address);
    expect(addresses, 'only 127.0.0.1').toEqual(['0100007F']);

    await agt.crash('daemon');
    const look = `cat /tmp/note; ${get(port)}`;
    await agt.ok(['daemon', 'start']);
    expect(await fetched(port)).toBe('served');
    expect(await carryOn(agt, id, inNewTerminal('second', look))).toBe('shared\nserved\n[exit code 0]');

    const other = await inAuto(agt, [look]);
    expect(other.results[0]).toMatch(/No such file.*ECONNREFUSED/s);
    expect(await fetched(port), 'goes to the conversation that serves it').toBe('served');

    const pids = keepers(agt).map((file) => recordOf(file).pid);
    await agt.crash('daemon', 'host');
    await expect.poll(() => pids.filter(isAlive)).toEqual([]);
    await agt.ok(['daemon', 'start']);
    await expect.poll(() => [...keepers(agt), ...readdirSync(agt.project)]).toEqual([]);
    expect(await fetched(port)).toBe('nothing');
  });
});

describe.skipIf(!hasBubblewrap)('the loopback of a sandbox', () => {
  test('is never looked for in a process that merely has the stored pid', async () => {
    const agt = await useAgt();
    const { id } = await inAuto(agt, ['true']);
    await agt.crash('daemon');
    const stranger = start(['sleep', '1000'], { env: agt.env });
    const [file] = keepers(agt);
    kill(recordOf(file).pid);
    writeFileSync(file, JSON.stringify({ ...recordOf(file), pid: stranger.child.pid }));

    const { port } = await serve();
    expect(await carryOn(agt, id, inNewTerminal('second', get(port)))).toContain('ECONNREFUSED');
    await agt.ok(['rm', id]);
    expect(isAlive(stranger.child.pid)).toBe(true);
    expect(keepers(agt)).toEqual([]);
  });

  test('tells the person of a port that is taken, and goes on', async () => {
    const { port } = await serve();
    const agt = await useAgt({ config: `[sandbox]\nports = [${port}]` });
    const { entries, results } = await inAuto(agt, ['echo fine']);
    expect(results).toEqual(['fine\n[exit code 0]']);
    expect(entries).toContainEqual(
      expect.objectContaining({ type: 'notice', text: expect.stringContaining(`Port ${port} is not forwarded`) }),
    );
  });
});
