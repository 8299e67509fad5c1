// A repository in which a person, an agent and a colleague write and run git. Each write is a token of its own, such as
// `<agent-7>`, in a line or a file of its own, so grep and real git can say where anyone's work is.
import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { at, projectOf, tool, withRemote } from './support.ts';

const TOKEN = '<[a-z]+-[0-9]+>';
const SHARED = ['one', 'dir/two'];
/** `*.mine` is in the person's global ignore file. */
const IGNORED = [(serial) => `${serial}.local`, (serial) => `out/${serial}`, (serial) => `${serial}.mine`];

/** None of them leaves a conflict behind. */
export const GIT_VERBS = {
  commit: 'git add -A; git commit -qm by-WRITER',
  stage: 'git add -A',
  stash: 'git stash -uq',
  pop: 'git diff --quiet HEAD && git stash pop -q',
  rebase: 'git pull -q --rebase --autostash origin main',
  merge: 'git pull -q --no-rebase --no-edit origin main',
  branch: 'git checkout -qb topic$(git branch | wc -l)',
  main: 'git checkout -q main',
  uncommit: 'git log -1 --format=%s | grep -q ^by- && git reset -q HEAD~',
  clean: 'git clean -qfdx',
};

const tokensIn = (text) => new Set(text.match(new RegExp(TOKEN, 'g')));
const filesOf = (place) => tokensIn(place.sh(`grep -rhE '${TOKEN}' --exclude-dir=.git . || true`));
const LOG = 'git log -p -m --format= --all $(git stash list --format=%H)';
export const isBy = (writer) => (token) => token.startsWith(`<${writer}-`);
export const missing = (wanted, present) => [...wanted].filter((token) => !present.has(token));

export class Team {
  /** Tokens in ignored files, and those of them that a shell wrote in a copy, which go with it. */
  ignored = new Set();
  disposable = new Set();
  /** Tokens that have been in a stash. Whoever pops one brings them back, so they are no longer clearly anyone's. */
  stashed = new Set();
  #serial = 0;
  #recalled = new Map();

  constructor(agt) {
    const setup = `mkdir dir; seq 400 | tee ${SHARED.join(' ')} > /dev/null; printf '*.local\\nout/\\n' > .gitignore`;
    this.home = withRemote((commands) => projectOf(agt, commands), setup);
  }

  /** The conversation's copy, while it works there. */
  async copy() {
    const { workspace } = this.id ? await this.home.info(this.id) : {};
    return workspace && workspace !== this.home.path ? at(this.home.agt, workspace) : undefined;
  }

  /** The command, or the call of a file tool, for one action. */
  commandFor(writer, { verb, where }, isInCopy = false) {
    if (verb in GIT_VERBS) return `(${GIT_VERBS[verb].replace('WRITER', writer)}) > /dev/null 2>&1 || true`;
    const token = `<${writer}-${++this.#serial}>`;
    if (verb === 'edit') return `sed -i '${this.#serial * 4}c${token}' ${SHARED[where % 2]}`;
    const path = verb === 'ignored' ? IGNORED[where % 3](this.#serial) : `new/${this.#serial}`;
    const usesTool = writer === 'agent' && where >= 3;
    if (verb === 'ignored') this.ignored.add(token);
    if (verb === 'ignored' && isInCopy && !usesTool) this.disposable.add(token);
    if (usesTool) return tool('write_file', { path, content: `${token}\n` });
    return `mkdir -p $(dirname ${path}); echo '${token}' > ${path}`;
  }

  personActs(actions) {
    for (const action of actions) {
      this.home.sh(this.commandFor('person', action));
      this.#noteStashes(this.home);
    }
  }

  colleagueCommits(verb) {
    this.home.colleague(this.commandFor('colleague', { verb, where: 0 }));
  }

  /** `flags` say where a new conversation works. */
  async agentActs(actions, flags) {
    const isInCopy = this.id ? Boolean(await this.copy()) : flags.length > 0;
    this.hasCleaned ||= actions.some(({ verb }) => verb === 'clean');
    const commands = actions.map((action) => this.commandFor('agent', action, isInCopy)).join('\n');
    if (this.id) await this.home.send(this.id, commands);
    else {
      this.uncommittedAtStart = this.uncommitted();
      this.id = await this.home.work(commands, ...flags);
    }
    this.#noteStashes((await this.copy()) ?? this.home);
  }

  tokensAt(place = this.home) {
    return filesOf(place);
  }

  committed(place = this.home) {
    return tokensIn(place.sh(`git grep -hE '${TOKEN}' HEAD || true`));
  }

  /** The person's tokens that the agent's commits in their directory took along. */
  swept() {
    const log = this.home.sh("git log -p -U0 --format= --grep=^by-agent HEAD | grep '^[+-]' || true");
    return [...tokensIn(log)].filter(isBy('person'));
  }

  uncommitted() {
    return new Set(missing(this.tokensAt(), this.committed()));
  }

  /** Every token that is still to be had: in files, in commits and stashes, or by a recall. */
  async reachable(copyPath) {
    const places = [this.home, ...(copyPath && existsSync(copyPath) ? [at(this.home.agt, copyPath)] : [])];
    const [atHome, inCopy = []] = places.map((place) => [...filesOf(place), ...tokensIn(place.sh(LOG))]);
    const recalled = [];
    for (const { id } of await this.home.json('recall')) recalled.push(...(await this.#recall(id)));
    return { atHome, inCopy, recalled, all: new Set([...atHome, ...inCopy, ...recalled]) };
  }

  /** Where each token is in a commit or a tree, but for those in `except`. */
  placesIn(place, tree, except) {
    const lines = place.sh(`git grep -nE '${TOKEN}' ${tree} || true`).split('\n');
    return lines.filter((line) => missing(tokensIn(line), except).length > 0).map((line) => line.replace(/^\w+:/, ''));
  }

  /** The tree that real git would commit there. */
  treeOfCommit(place) {
    const index = `${this.home.path}.index`;
    return place.sh(`cp .git/index ${index}; export GIT_INDEX_FILE=${index}; git add -A; git write-tree`);
  }

  #noteStashes(place) {
    const changes =
      'for s in $(git stash list --format=%H); do git diff $s^ $s; git show $s^3 2> /dev/null; done; true';
    for (const token of tokensIn(place.sh(`(${changes}) | grep '^+' || true`))) this.stashed.add(token);
  }

  async #recall(id) {
    if (this.#recalled.has(id)) return this.#recalled.get(id);
    const directory = `${this.home.path}.recall${id}`;
    await this.home.ok('recall', String(id), '--to', directory);
    const kept = at(this.home.agt, directory);
    const tokens = [...filesOf(kept)];
    if (existsSync(`${directory}/commits.bundle`)) {
      kept.sh(`git clone -q --mirror ${this.home.path} .git`);
      const heads = kept.sh('git bundle unbundle commits.bundle | cut -d" " -f1 | xargs');
      expect(heads).not.toBe('');
      tokens.push(...tokensIn(kept.sh(`git log -p -m --format= ${heads}`)));
    }
    this.#recalled.set(id, tokens);
    return tokens;
  }
}
