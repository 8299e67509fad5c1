import { spawn } from 'node:child_process';
import { addAbortListener } from 'node:events';
import { pipeline, type Readable, type Writable } from 'node:stream';
import { AgtError, systemCode } from '../base/errors.ts';
import { requireProgram, withTrustedPaths } from './programs.ts';

export interface Invocation {
  cwd?: string;
  env?: Record<string, string>;
  /** One character for each byte. */
  input?: string | Readable;
  /** Takes the output, and is ended with it. */
  into?: Writable;
  timeout?: number;
  /** Kills the program, and fails with its reason. */
  signal?: AbortSignal;
  /** Whether an exit code other than 0 is an answer, and not a failure. */
  mayFail?: boolean;
  /** Takes the output as it comes, which is then not kept. */
  onOutput?: (chunk: Buffer) => void;
}

export interface ProgramResult {
  code: number | null;
  /** One character for each byte, as is `errors`. */
  output: string;
  errors: string;
}

/** Room for the names in the largest snapshot, and for a patch that still fits in one answer on the socket. */
const MAX_OUTPUT_BYTES = 128 * 1024 * 1024;
const MAX_ERROR_BYTES = 1024 * 1024;

export class TooMuchOutput extends AgtError {}
/** A program was ended from outside, so trying again would not help. */
export class Aborted extends AgtError {}

/** Runs a program with none of the person's environment but `PATH`. */
export function runProgram(program: string, args: string[], invocation: Invocation = {}): Promise<ProgramResult> {
  const { cwd = '/', env, input, into, timeout, signal, mayFail, onOutput } = invocation;
  return new Promise((resolve, reject) => {
    const variables = { PATH: process.env.PATH, LC_ALL: 'C', ...env };
    const child = spawn(requireProgram(program, variables), args, {
      cwd,
      env: withTrustedPaths(variables),
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    });
    const deadline = timeout && setTimeout(() => giveUp(new Aborted(`${program} took too long`)), timeout);
    const listener = signal && addAbortListener(signal, () => giveUp(signal.reason));
    const release = () => {
      clearTimeout(deadline);
      listener?.[Symbol.dispose]();
    };
    const giveUp = (error: Error) => {
      release();
      child.kill('SIGKILL');
      reject(error);
    };
    let output = '';
    let errors = '';
    if (into) child.stdout?.pipe(into.on('error', giveUp));
    child.stdout?.on('data', (chunk: Buffer) => {
      if (into || onOutput) return onOutput?.(chunk);
      output += chunk.toString('latin1');
      if (output.length > MAX_OUTPUT_BYTES) giveUp(new TooMuchOutput(`${program} printed over 128 MB`));
    });
    child.stderr?.on('data', (chunk: Buffer) => {
      errors = (errors + chunk.toString('latin1')).slice(-MAX_ERROR_BYTES);
    });
    // A program that ends early says why through its exit code.
    const stdin = child.stdin?.on('error', () => {});
    if (typeof input !== 'object') stdin?.end(input, 'latin1');
    else if (stdin) pipeline(input, stdin, () => {});
    child.on('error', (error) =>
      giveUp(systemCode(error) === 'ENOENT' ? new AgtError(`${program} is not installed`) : error),
    );
    child.on('close', (code) => {
      release();
      if (code === 0 || (mayFail && code !== null)) return resolve({ code, output, errors });
      const why = Buffer.from(errors, 'latin1').toString().trim().split('\n').slice(-2).join(' ');
      reject(new AgtError(`${program} failed: ${why || 'it was killed'}`));
    });
  });
}
