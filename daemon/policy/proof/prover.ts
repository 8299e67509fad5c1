import type { Listing, Pipe } from '../programs/program.ts';
import { type Command, type Pipeline, readScript, type Script } from '../shell/script.ts';
import { Unproved } from '../shell/unproved.ts';
import type { Variables } from './expand.ts';
import type { Reach } from './reach.ts';
import { checkRedirects } from './redirects.ts';
import type { Context, SimpleCommands } from './simple-commands.ts';

/** Bounds a proof, because loops are unrolled and each command is checked from every directory the shell may be in. */
const MAX_CHECKS = 500;

/** Variables that programs read. A loop over one is not unrolled, because the unrolled loop would not set it. */
const meaningful = /^(PATH|CDPATH|IFS|HOME|PWD|ENV|(BASH|GIT|LD|LC|NODE)_.*)$/;

/** The directories that the shell may be in after a command succeeds or fails. */
interface Exits {
  succeeded: Reach[];
  failed: Reach[];
}

export interface Proof extends Exits {
  /** Shell text that does exactly what was checked. */
  text: string;
  stdout?: Listing;
}

export type Checker = Pick<SimpleCommands, 'check' | 'expand' | 'valuesNow'>;

const union = (...sets: Reach[][]) => [...new Map(sets.flat().map((reach) => [reach.cwd, reach])).values()];
const everywhere = (proofs: Exits[]) => union(...proofs.flatMap(({ succeeded, failed }) => [succeeded, failed]));
const anyOutcome = (text: string, places: Reach[]): Proof => ({ text, succeeded: places, failed: places });

/** Follows a script along every path that it can take, and writes it out again as it goes. */
export class Prover {
  #checks = 0;

  constructor(private readonly simple: Checker) {}

  async script(script: Script, from: Reach[], variables: Variables = new Map()): Promise<Proof> {
    let text = '';
    let { succeeded, failed }: Exits = { succeeded: from, failed: [] };
    for (const pipeline of script) {
      const { joint } = pipeline;
      const entered = { ';': union(succeeded, failed), '&&': succeeded, '||': failed }[joint];
      // Unreachable commands are checked too.
      const proof = await this.#pipeline(pipeline, entered.length > 0 ? entered : union(succeeded, failed), variables);
      text += text ? `${joint === ';' ? '' : ' '}${joint} ${proof.text}` : proof.text;
      if (entered.length === 0) continue;
      succeeded = union(proof.succeeded, joint === '||' ? succeeded : []);
      failed = union(proof.failed, joint === '&&' ? failed : []);
    }
    return { text: text || '\\builtin true', succeeded, failed };
  }

  async #pipeline({ commands, negated }: Pipeline, from: Reach[], variables: Variables): Promise<Proof> {
    const proofs: Proof[] = [];
    for (const command of commands) {
      const before = proofs.at(-1);
      proofs.push(await this.#command(command, from, variables, before && { listing: before.stdout }));
    }
    const text = proofs.map((proof) => proof.text).join(' | ');
    // Each command of a longer pipeline runs in a subshell, where `cd` moves nothing else.
    const { succeeded, failed } = (proofs.length === 1 && proofs[0]) || anyOutcome(text, from);
    return negated ? { text: `! ${text}`, succeeded: failed, failed: succeeded } : { text, succeeded, failed };
  }

  async #command(command: Command, from: Reach[], variables: Variables, stdin?: Pipe): Promise<Proof> {
    const proofs: Proof[] = [];
    for (const reach of from) {
      if (++this.#checks > MAX_CHECKS) throw new Unproved('it runs too many commands to check');
      proofs.push(await this.#commandFrom(command, reach, variables, from.length === 1 ? stdin : undefined));
    }
    const [first] = proofs;
    if (!first || proofs.some(({ text }) => text !== first.text)) {
      throw new Unproved('which directory it would be in depends on how an earlier command ends');
    }
    const exits = (outcome: keyof Exits) => union(...proofs.map((proof) => proof[outcome]));
    return { ...first, succeeded: exits('succeeded'), failed: exits('failed') };
  }

  async #commandFrom(command: Command, reach: Reach, variables: Variables, stdin?: Pipe): Promise<Proof> {
    if (command.kind === 'simple') {
      const { text, stdout, moves } = await this.simple.check(command, { ...this.#context(reach, variables), stdin });
      if (!moves) return { ...anyOutcome(text, [reach]), stdout };
      return { text, succeeded: [moves.to], failed: moves.surely ? [] : [reach] };
    }
    const redirects = checkRedirects(command.redirects, variables, reach);
    if (redirects.objection) throw new Unproved(redirects.objection);
    const proof = await this.#compound(command, reach, variables);
    // If a redirection fails, nothing in the body runs.
    const failed = union(proof.failed, command.redirects.length > 0 ? [reach] : []);
    return { ...proof, failed, text: [proof.text, ...redirects.words].join(' ') };
  }

  #context(reach: Reach, variables: Variables): Context {
    const nested = async (source: string) => (await this.script(await readScript(source), [reach], variables)).text;
    return { reach, variables, nested };
  }

  async #compound(command: Exclude<Command, { kind: 'simple' }>, reach: Reach, variables: Variables): Promise<Proof> {
    const proofs: Proof[] = [];
    const run = async (script: Script, from: Reach[], known = variables) => {
      const proof = await this.script(script, from.length > 0 ? from : [reach], known);
      proofs.push(proof);
      return proof;
    };
    switch (command.kind) {
      case 'subshell':
        return anyOutcome(`( ${(await run(command.body, [reach])).text} )`, [reach]);
      case 'group': {
        const proof = await run(command.body, [reach]);
        return { ...proof, text: `{ ${proof.text}; }` };
      }
      case 'if': {
        let text = '';
        let untaken = [reach];
        for (const branch of command.branches) {
          const condition = await run(branch.condition, untaken);
          text += `${text ? 'elif' : 'if'} ${condition.text}; then ${(await run(branch.body, condition.succeeded)).text}; `;
          untaken = condition.failed;
        }
        return anyOutcome(`${text}else ${(await run(command.otherwise, untaken)).text}; fi`, everywhere(proofs));
      }
      case 'for': {
        if (meaningful.test(command.variable)) throw new Unproved(`it sets the variable ${command.variable}`);
        const values = await this.simple.expand(command.values, this.#context(reach, variables));
        let from = [reach];
        for (const value of this.simple.valuesNow(values)) {
          from = everywhere([await run(command.body, from, new Map([...variables, [command.variable, value]]))]);
        }
        return anyOutcome(`{ ${proofs.map(({ text }) => text).join('; ') || '\\builtin true'}; }`, from);
      }
    }
  }
}
