import { expect, test } from 'vitest';
import { crashAmongFiles } from './file-crashes.ts';

// `npm run test:crash` asks for 1,000.
const kills = Number(process.env.KILLS ?? 30);
const seed = Number(process.env.SEED ?? 1);

test(`after ${kills} kills while files change, diff and undo tell the truth`, {
  timeout: 120_000 + kills * 5_000,
}, async () => {
  const landed = await crashAmongFiles({ kills, seed });
  if (process.env.KILLS) console.log(landed);
  expect(Object.keys(landed).length).toBeGreaterThan(3);
});
