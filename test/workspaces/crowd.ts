// A project in which a person, two conversations and their jobs write, and a ledger of whose each write should be.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { QUICK_MS } from '../../daemon/workspaces/timeline/evidence.ts';
import { bash } from '../support/model.ts';
import { COMMIT, projectOf } from './support.ts';

const SHARED = ['one', 'dir/two'];
const LINES = 1200;

export class Crowd {
  /** Each write has a place of its own: a line of a shared file, or a whole file. `run` is set if it is that run's. */
  writes = [];
  jobs = [];
  /** Each is `idle`, `thinking` or `calling`. */
  agents = ['a', 'b'].map((name) => ({ name, state: 'idle', runs: [] }));
  #serial = 0;

  constructor(agt) {
    this.agt = agt;
    this.p = projectOf(
      agt,
      `mkdir dir noise; touch noise/a noise/b; seq ${LINES} | tee ${SHARED.join(' ')} > /dev/null; ${COMMIT}`,
    );
    agt.model.script = ({ model, step }) => {
      const agent = this.agents.find(({ name }) => name === model);
      if (!agent) return step === 0 ? bash(this.forkCommand) : 'done';
      return new Promise((reply) => Object.assign(agent, { reply }));
    };
  }

  get callers() {
    return this.agents.filter(({ state }) => state === 'calling');
  }

  /** What is in each place, as read from the disk. */
  tree() {
    const { 'noise/a': _a, 'noise/b': _b, ...files } = this.p.files();
    const places = Object.entries(files).flatMap(([file, text]) => {
      if (!SHARED.includes(file)) return [[file, text.trim()]];
      const lines = text.trimEnd().split('\n');
      expect(lines).toHaveLength(LINES);
      return lines.flatMap((line, at) => (line === String(at + 1) ? [] : [[`${file}:${at + 1}`, line]]));
    });
    return Object.fromEntries(places);
  }

  /** `where` is a number that chooses the file. */
  plan(writer, where, over) {
    const serial = ++this.#serial;
    const file = over?.file ?? SHARED[where % 3] ?? `new/${serial % 2}/f${serial}`;
    const line = over ? over.line : SHARED.includes(file) && serial * 4;
    const token = `<${writer}-${serial}>`;
    const command = line
      ? `sed -i '${line}c${token}' ${file}`
      : `mkdir -p $(dirname ${file}); echo '${token}' > ${file}`;
    return { writer, file, line, place: line ? `${file}:${line}` : file, token, command };
  }

  /** Applies the rule: it is a run's if that run's call, and no other, is under way. */
  record(write) {
    const [caller, other] = this.callers;
    this.writes.push({ ...write, run: caller && !other ? caller.runs.at(-1) : undefined, call: caller?.call });
  }

  personWrites(where, over) {
    const write = this.plan('person', where, over);
    this.p.sh(write.command);
    this.record(write);
  }

  async jobWrites(job = this.jobs[0]) {
    if (!job) return;
    this.jobs = this.jobs.filter((other) => other !== job);
    job.barrier.lift();
    await expect.poll(() => existsSync(job.done)).toBe(true);
    this.record(job.write);
  }

  /** Takes an agent one step on: into a run, into a call, out of it, or out of the run. */
  async advance(agent, { where, finish, leaveJob }) {
    if (agent.state === 'calling') return this.#endCall(agent);
    if (agent.state === 'idle') return this.#startRun(agent);
    if (!finish) return this.#startCall(agent, where, leaveJob);
    agent.reply('done');
    await this.p.ok('wait', agent.id);
    agent.state = 'idle';
  }

  async settle(agent) {
    while (agent.state !== 'idle') await this.advance(agent, { finish: true });
  }

  /** More events than the kernel queues, while the daemon cannot read them. */
  async flood(where) {
    const { pid } = await this.p.json('daemon', 'status');
    process.kill(pid, 'SIGSTOP');
    this.p.sh('for n in $(seq 9000); do : > noise/a; : > noise/b; done');
    this.personWrites(where);
    process.kill(pid, 'SIGCONT');
  }

  /** `meanwhile` runs while there is no daemon, unless it is only restarted. */
  async interrupt(how, meanwhile) {
    const thinkers = this.agents.filter(({ state }) => state === 'thinking');
    for (const agent of thinkers) agent.reply = undefined;
    if (how === 'restart') await this.p.ok('daemon', 'restart');
    else await this.agt.crash(...(how === 'reboot' ? ['daemon', 'host'] : ['daemon']));
    if (how === 'reboot') {
      this.jobs = [];
      for (const agent of this.callers) {
        agent.call.isDisturbed = true;
        agent.state = 'thinking';
      }
    }
    // A new daemon cannot know that a command which still runs will turn out to be quick.
    for (const { call } of this.callers) call.spansRestart = true;
    // A kill can fall between the end of a call and the storing of its checkpoint.
    if (how !== 'restart') for (const { call } of thinkers) if (call) call.isDisturbed = true;
    meanwhile();
    for (const agent of this.agents.filter(({ state }) => state !== 'idle')) {
      if ((await this.p.info(agent.id)).status === 'interrupted') await this.p.ok('resume', '-d', agent.id);
      if (agent.state === 'thinking') await this.#thinks(agent);
    }
  }

  /** The text of all the files in a recall. */
  async recalled(number) {
    const directory = `${this.p.path}.recall${number}`;
    await this.p.ok('recall', String(number), '--to', directory);
    return readdirSync(directory, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'))
      .join();
  }

  async #startRun(agent) {
    const message = `run ${++this.#serial} of ${agent.name}`;
    agent.reply = undefined;
    if (agent.id) await this.p.ok('send', '-d', agent.id, message);
    else agent.id = await this.p.ok('run', '-d', '-m', `test/${agent.name}`, message);
    agent.runs.push({ message });
    await this.#thinks(agent);
  }

  async #startCall(agent, where, leaveJob) {
    const [first, last] = [this.plan(agent.name, where), this.plan(agent.name, where + 1)];
    const barrier = this.p.barrier(`call${this.#serial}`);
    const job = leaveJob && { agent, write: this.plan('job', where), barrier: this.p.barrier(`job${this.#serial}`) };
    if (job) job.done = `${this.p.path}.done${this.#serial}`;
    const background = job ? `(${job.barrier.wait}; ${job.write.command}; touch ${job.done}) & ` : '';
    agent.reply(bash(`${background}${first.command}; ${barrier.wait}; ${last.command}`));
    Object.assign(agent, { reply: undefined, state: 'calling', call: { barrier, last, began: Date.now() } });
    await barrier.reached();
    if (job) this.jobs.push(job);
    this.record(first);
  }

  async #endCall(agent) {
    agent.call.barrier.lift();
    this.record(agent.call.last);
    await this.#thinks(agent);
    // In a long call, evidence decides, and may leave a file in doubt.
    agent.call.isDisturbed ||= Date.now() - agent.call.began >= QUICK_MS;
  }

  async #thinks(agent) {
    await expect.poll(() => agent.reply, { interval: 1 }).toBeDefined();
    agent.state = 'thinking';
  }
}
