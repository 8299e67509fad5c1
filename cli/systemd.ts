import type { Paths } from '../protocol/paths.ts';

export async function startThroughSystemd(_paths: Paths): Promise<boolean> {
  return false;
}
