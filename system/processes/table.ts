export interface Process {
  pid: number;
  name: string;
  state: string;
  parent: number;
  group: number;
  session: number;
  /** Tells its terminal from others, or is 0. On Linux it is the device's number. */
  tty: number;
  /** The foreground group of its terminal. */
  foreground: number;
  started: string;
  /** The CPU time that it and its ended children have used, in clock ticks. */
  ticks: number;
}

/** What the system tells of its live processes. */
export interface ProcessTable {
  all(): Process[];
  get(pid: number): Process | undefined;
  membersOf(session: number): Process[];
  childrenOf(pid: number): Process[];
  /** The terminal marker in the environment that it was started with. */
  markerOf(pid: number): string | undefined;
  /** Makes the next answer a fresh one, where answers are costly and are kept for a moment. */
  refresh(): void;
}
