import { basename } from 'node:path';
import { remoteOf, rootsOf, type Whereabouts } from '../../core/copy-roots.ts';

/** Where a copy is, on this computer and in its container. */
export interface CopyPlace {
  /** The conversation that the copy was made for. */
  copy: string;
  machine: string;
  /** The top of the person's project. */
  home: string;
  /** The top of the copy on this computer. */
  mirror: string;
  /** The top of the copy in the container, and the conversation's directory there. */
  root: string;
  workspace: string;
}

/** Undefined for a conversation that works on this computer. */
export function placeOf(conversation: Whereabouts): CopyPlace | undefined {
  const { machine } = conversation;
  const remote = remoteOf(conversation);
  const roots = rootsOf(conversation);
  if (!remote || !roots || machine === null) return undefined;
  return { ...remote, copy: basename(remote.mirror), machine, home: roots.origin };
}
