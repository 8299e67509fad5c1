import { expect } from 'vitest';
import { hooks, OWN_HOOKS } from '../setup/support.ts';
import { useAgt } from '../support/agt.ts';
import { call } from '../support/model.ts';

export const type = (input, more) => call('write_terminal', { input, timeout: 2, ...more });
export const guards = {
  'a deny rule': { config: '[rules]\ndeny = ["rm -rf"]' },
  // Like most, it looks only at how the command begins.
  'a hook': { files: { [OWN_HOOKS]: hooks({ 'PreToolUse Bash': `if grep -q '"command":"rm -rf'; then exit 2; fi` }) } },
};

/** Makes the calls, and expects those in `[brackets]` to be refused and no others. */
export async function refuses({ files, config }, calls) {
  const agt = await useAgt({ config, files: { ...files, 'pkg/keep': 'x' } });
  const { results } = await agt.perform(calls.flat());
  const failed = results.map((text) => (text.startsWith('Error') ? text : 'ran'));
  expect(failed).toEqual(calls.map((each) => (Array.isArray(each) ? expect.stringMatching(/Denied|history/) : 'ran')));
  expect(agt.read('pkg/keep')).toBe('x');
  return results;
}
