// BSD's programs, as on a Mac, give some options another meaning: `ls -w` takes no value there, and `date -d` sets the clock's zone.
import { Unproved } from '../shell/unproved.ts';
import { readArguments } from './options.ts';
import type { Program } from './program.ts';

/** Programs with one maker, and those whose arguments are read in their own way. */
const sameEverywhere = /^(git( .+)?|rg|fd|jq|tree)$/;

/** The options that are read alike by GNU's program and by BSD's. One that is not listed takes none. */
export const sharedOptions: Record<string, string> = {
  cat: '-benstuv',
  head: '-NUM -n= -c=',
  tail: '-NUM -fFq -n= -c=',
  wc: '-clmw',
  sort: '-bdfghiMnrRsuVzc -k= -t=',
  uniq: '-cdiu -f= -s=',
  cut: '-s -b= -c= -d= -f=',
  tr: '-cCds',
  nl: '-p -b= -i= -n= -s= -v= -w=',
  paste: '-s -d=',
  comm: '-123',
  od: '-abcdovx -A= -j= -N= -t=',
  cmp: '-ls',
  diff: '-abBiNpqrstuw -U= -x=',
  ls: '-1aAcCdFghiklmnopqrRsStux',
  du: '-achkmsx -d=',
  df: '-hHikP',
  file: '-bhL',
  readlink: '-fn',
  grep: '-cEFHhiIlLnoqrsvwx -A= -B= -e= -m= --include= --exclude= --exclude-dir=',
  sed: '-En -e=',
  awk: '-F= -v=',
  xargs: '-0 -I= -n=',
  date: '-u',
  id: '-gGnu',
  uname: '-amnprsv',
  which: '-a',
};

/** Throws `Unproved` unless BSD's program would read these arguments as GNU's does. */
export function checkAsBsd(name: string, program: Program, args: string[]): void {
  if (program.builtin || program.options === null || sameEverywhere.test(name)) return;
  const syntax = { ...program, options: sharedOptions[name] ?? '' };
  // BSD's options end at the first operand, so the value of a later one would be a file.
  const [gnu, bsd] = [syntax, { ...syntax, ordered: true }].map(
    (each) => readArguments(name, each, args).operands.length,
  );
  if (gnu !== bsd) throw new Unproved(`${name} is given an option after a file`);
}
