import { distance } from 'fastest-levenshtein';
import { clipEnd } from '../../../base/clip.ts';
import { nameDifference } from './invisible.ts';
import { lineAt } from './line-ends.ts';

/** Enough to choose from or to correct by, without filling the context. */
const MAX_PLACES = 10;
const MAX_QUOTED = 2000;
/** These keep the search for a near match to about a tenth of a second. */
const MAX_COMPARISONS = 100_000;
const MAX_COMPARED = 120;
/** Each takes memory, and a command replaces more of them faster. */
const MAX_MATCHES = 100_000;
/** Below this share of equal characters, a match is chance. */
const MIN_LIKENESS = 0.6;

/** Where `part` begins in `text`, looking on `step` characters after each find. */
export function occurrences(text: string, part: string, step: number): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + step)) {
    if (found.push(at) > MAX_MATCHES)
      throw new Error(`That matches over ${MAX_MATCHES} times. Use a command, such as sed.`);
  }
  return found;
}

/** Such as "lines 3, 9". */
export function describeLines(text: string, offsets: number[]): string {
  const numbers = new Set(offsets.slice(0, MAX_PLACES).map((at) => lineAt(text, at)));
  return `${numbers.size > 1 ? 'lines' : 'line'} ${[...numbers].join(', ')}${offsets.length > MAX_PLACES ? ' and on' : ''}`;
}

const squeeze = (line: string) => line.replace(/[\s\p{Cf}]+/gu, '').normalize();

/** Tells the model where in `text` it most likely meant `old`, and quotes that place as it is. */
export function nearMatches(text: string, old: string, replacement: string): string {
  const lines = text.split('\n', MAX_COMPARISONS);
  const wanted = old.trim().split('\n').map(squeeze);
  const have = lines.map(squeeze);
  const ranked = rank(have, wanted);
  const [best, ...others] = ranked;
  const applied = replacement.trim().length > 8 && text.includes(replacement) && !old.includes(replacement);
  const note = applied ? `\`new\` is already at ${describeLines(text, [text.indexOf(replacement)])}. ` : '';
  if (best === undefined) return `${note}Nothing is close to it. Read the file again.`;

  const spacing = have
    .slice(best, best + wanted.length)
    .join('')
    .includes(wanted.join(''));
  const also = others.length > 0 ? ` (others: ${others.map((at) => `line ${at + 1}`).join(', ')})` : '';
  const quoted = lines.slice(best, best + wanted.length).join('\n');
  const shown = clipEnd(quoted, MAX_QUOTED);
  return `${note}The nearest match${spacing ? ', which differs only in white space,' : ''} is at line ${best + 1}${also}. ${nameDifference(shown, old.slice(0, MAX_QUOTED))}Copy from it exactly:\n${shown}`;
}

/** The first lines of the stretches of `have` that are most like `wanted`, best first. */
function rank(have: string[], wanted: string[]): number[] {
  // Compare only a few long lines, which identify a place as well as all of them would.
  const probes = wanted
    .map((line, at) => ({ line, at }))
    .filter(({ line }) => line)
    .sort((a, b) => b.line.length - a.line.length)
    .slice(0, Math.max(1, Math.min(8, Math.floor(MAX_COMPARISONS / have.length))));
  const scored = have.map((_, start) => {
    const sum = probes.reduce((total, { line, at }) => total + likeness(have[start + at] ?? '', line), 0);
    return { start, score: sum / probes.length };
  });
  const close = scored.filter(({ score }) => score >= MIN_LIKENESS).sort((a, b) => b.score - a.score);
  const nearlyBest = (close[0]?.score ?? 0) - 0.1;
  return close
    .filter(({ score }) => score >= nearlyBest)
    .slice(0, 4)
    .map(({ start }) => start);
}

function likeness(line: string, wanted: string): number {
  if (line.includes(wanted)) return 1;
  const [a, b] = [line.slice(0, MAX_COMPARED), wanted.slice(0, MAX_COMPARED)];
  // `old` may be only a part of a line, so the rest of a longer one counts for little.
  const surplus = Math.max(0, a.length - b.length) * 0.8;
  return Math.max(0, 1 - (distance(a, b) - surplus) / b.length);
}
