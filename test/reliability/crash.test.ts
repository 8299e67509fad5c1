import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';
import { crashRepeatedly, unharmed } from './crashes.ts';

// `npm run test:crash` asks for 1,000.
const kills = Number(process.env.KILLS ?? 12);
const seed = Number(process.env.SEED ?? 1);

test(`${kills} kills at random moments lose nothing and repeat nothing`, {
  timeout: 120_000 + kills * 5_000,
}, async () => {
  const agt = await useAgt({ keepRequests: false });
  const tally = await crashRepeatedly(agt, { kills, seed });
  if (process.env.KILLS) console.log(tally);
  expect(tally).toMatchObject(unharmed);
  expect(tally.commands).toBeGreaterThan(0);
});
