import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { useServer } from '../models/support/server.ts';
import { useAgt } from '../support/agt.ts';
import { bash, gate, steps } from '../support/model.ts';
import { message, rawClient } from './support.ts';

/** A run whose response goes on for as long as the test says more. `say` resolves once the daemon has it all. */
async function streaming() {
  const asked = gate();
  const { url } = await useServer(({ method }, response) =>
    method === 'POST' ? asked.open(response) : response.writeHead(404).end(),
  );
  const agt = await useAgt({ config: `[providers.s]\nbase_url = "${url}/v1"` });
  const id = await agt.ok(['run', '-d', '-m', 's/a', 'go']);
  const response = await asked.opened;
  const witness = await agt.connect();
  let [said, seen] = [0, 0];
  witness.on('draft', ({ part, text }) => {
    seen = part === 'reset' ? 0 : seen + text.length;
  });
  await witness.call('conversation.watch', { conversation: id });
  const say = async (...pieces) => {
    for (const content of pieces) {
      said += content.length;
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: { content } }] })}\n\n`);
    }
    await expect.poll(() => seen).toBe(said);
  };
  return { agt, id, say };
}

test('a watcher that lags in a long response gets the rest of it, and nothing twice', async () => {
  const { agt, id, say } = await streaming();
  const socket = await rawClient(agt);
  socket.write(`${message('conversation.watch', { conversation: id })}\n`);
  await once(socket, 'readable');
  const pieces = [...'abcdefgh'].map((letter) => letter.repeat(500_000));
  await say(...pieces, 'the end');

  let received = '';
  for await (const line of createInterface(socket)) {
    const { method, params } = JSON.parse(line);
    if (method === 'draft') received += params.part === 'reset' ? '|' : params.text;
    if (received.endsWith('the end')) break;
  }
  expect(received.replace(/(.)\1{999}/g, '$1')).toBe(`|${pieces.map((piece) => piece.slice(0, 500)).join('')}the end`);
});

test('a client is not dropped for one message that is larger than it may leave unread', async () => {
  const { agt, id, say } = await streaming();
  await say(...Array(400).fill('word '.repeat(20_000)));
  const daemon = await agt.connect();
  const lengths = [];
  daemon.on('draft', ({ text }) => lengths.push(text.length));
  await daemon.call('conversation.watch', { conversation: id });
  expect(lengths).toEqual([0, 40_000_000]);
  expect(await daemon.call('conversation.get', { conversation: id })).toMatchObject({ status: 'running' });
});

test('a watcher that stops reading holds nobody up, and gets every entry once when it reads again', async () => {
  const begin = gate();
  const talk = { text: 'word '.repeat(20_000), ...bash('true') };
  const agt = await useAgt({ script: steps(() => begin.opened.then(() => talk), ...Array(10).fill(talk)) });
  const id = await agt.ok(['run', '-d', '--mode', 'yolo', 'go']);
  const socket = await rawClient(agt);
  socket.write(`${message('conversation.watch', { conversation: id, after: 0 })}\n`);
  await once(socket, 'readable');
  begin.open();
  await agt.ok(['wait', id]);

  const events = [];
  for await (const line of createInterface(socket)) {
    events.push(JSON.parse(line));
    if (events.at(-1).params?.info?.status === 'done') break;
  }
  expect(events.filter(({ method }) => method === 'entry').map(({ params }) => params.entry)).toEqual(
    await agt.log(id),
  );
  expect(events.filter(({ params }) => params?.part === 'text').length).toBeLessThan(11);
});

test('a client that asks and never reads is dropped', async () => {
  const agt = await useAgt();
  const { id } = await agt.perform(['x'.repeat(1_000_000)]);
  const socket = (await rawClient(agt)).on('error', () => {});
  const ask = () => socket.write(`${message('conversation.entries', { conversation: id })}\n`);
  await expect.poll(() => (ask() && socket.destroyed) || socket.destroyed).toBe(true);
  expect(await agt.json(['ls'])).toHaveLength(1);
});
