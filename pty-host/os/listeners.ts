// Which process of a job has its ear on the keyboard.

import type { Process } from '../../system/processes/table.ts';
import { keyboardWait } from './blocked.ts';
import { treeOf } from './workload.ts';

/** Programs that pass the keyboard on to another terminal, and so always look as if they wait. */
const relays =
  /^(ssh|mosh-client|telnet|docker|podman|kubectl|nerdctl|lxc|incus|adb|script|screen|tmux.*|sudo|su|socat|expect)$/;

export interface Listener {
  /**
   * `reads` is a blocking read of the keyboard, and `polls` a wait for it among other things. `relay` and `unknown` say
   * that /proc cannot show whether the program that matters waits.
   */
  evidence: 'reads' | 'polls' | 'relay' | 'unknown' | 'no';
  process?: Process;
  /** Whether something besides a key can make it go on: a timer, a socket or a child. */
  occupied?: boolean;
  /** Where its children are: on a pty of its own making, where none of them reads, or else beside it. */
  children?: 'behind' | 'beside';
}

const byStrength: Listener['evidence'][] = ['reads', 'polls', 'relay', 'unknown'];

/** The likeliest listener in a foreground process group. A child comes before the parent that started it. */
export function listenerAmong(group: Process[]): Listener {
  const seen = group.toReversed().map((process): Listener => {
    const { wait, occupied } = keyboardWait(process);
    if (wait === 'unknown') return { evidence: process.state === 'S' ? wait : 'no' };
    return { evidence: wait !== 'no' && relays.test(process.name) ? 'relay' : wait, process, occupied };
  });
  const [found] = byStrength.flatMap((evidence) => seen.filter((each) => each.evidence === evidence));
  if (!found) return { evidence: 'no' };
  return found.process && found.evidence !== 'reads' ? withChildren(found, found.process) : found;
}

/** apt and `script` run their work on a pty of their own and pass keys on to it, so what runs there decides. */
function withChildren(listener: Listener, process: Process): Listener {
  const descendants = treeOf([process]).slice(1);
  if (descendants.length === 0) return listener;
  const behind = descendants.filter(({ tty, group, foreground }) => tty && tty !== process.tty && group === foreground);
  if (behind.length === 0) return { ...listener, occupied: true, children: 'beside' };
  const inner = listenerAmong(behind);
  if (inner.evidence !== 'no' || listener.evidence === 'relay') return inner;
  return { ...listener, occupied: true, children: 'behind' };
}
