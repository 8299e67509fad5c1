import { UsageError } from '../../base/errors.ts';
import type { Forward } from '../../protocol/shapes/terminal.ts';

/** Reads `PORT` or `PORT:LOCAL`. */
export function readForward(text: string): Forward {
  const [, inside, outside = inside] = /^(\d{1,5})(?::(\d{1,5}))?$/.exec(text.trim()) ?? [];
  const forward = { port: Number(inside), local: Number(outside) };
  if (Object.values(forward).every((port) => port >= 1 && port <= 65535)) return forward;
  throw new UsageError(`"${text}" is not PORT or PORT:LOCAL. Give numbers from 1 to 65535, as in 3000 or 3000:8080.`);
}

export const forwardLine = ({ port, local }: Forward): string => `Port ${port} is at http://localhost:${local}`;
