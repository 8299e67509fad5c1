import { clipEnd } from '../../../base/clip.ts';

/** Thrown when a command cannot be proved read-only. Its message tells a person, in a few words, why they are asked. */
export class Unproved extends Error {}

/** Keeps a reason short, whatever it quotes. */
const MAX_QUOTED = 60;

export const brief = (text: string): string => clipEnd(text, MAX_QUOTED);
