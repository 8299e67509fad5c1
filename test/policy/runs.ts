import { steps } from '../support/model.ts';

/** Starts a run in which the model makes these calls, and gives what a test needs to answer and await it. */
export async function begin(agt, replies, flags = [], options = {}) {
  agt.model.script = steps(...replies);
  const id = await agt.ok(['run', '-d', ...flags, 'go'], options);
  const seen = new Set();
  const entries = async (type) => (await agt.log(id)).filter((entry) => entry.type === type);
  return {
    id,
    entries,
    /** The next request that this run opens. */
    async request() {
      const request = await agt.request((each) => each.conversation === id && !seen.has(each.id));
      seen.add(request.id);
      return request;
    },
    async results() {
      await agt.ok(['wait', id]);
      return (await entries('tool_result')).map(({ text }) => text);
    },
  };
}
