// What the daemon and its host in a container say to each other, besides the pty host's API. It too only ever grows.
import type { Environment } from '../base/environment.ts';
import type { HostApi } from './host.ts';

/** Every image lets any user write `/var/tmp`, so a container needs neither root nor a volume. */
export const REMOTE_WORK = '/var/tmp/work';
export const REMOTE_STATE = '/var/tmp/.agt';

/** The most bytes of files in one message, so that a key's echo never waits long behind one. */
export const CHUNK_BYTES = 1024 * 1024;

export interface FileFacts {
  size: number;
  mode: number;
  uid: number;
  gid: number;
  /** The number of its hard links. An older host does not say. */
  links?: number;
  /** Differs once the file has been written or replaced. */
  version: string;
}

export type NotAFile = 'missing' | 'directory' | 'FIFO' | 'socket' | 'device' | 'link';

export interface Listed {
  name: string;
  kind: 'directory' | 'link' | 'other';
}

/** What is at a name: `file MODE HASH`, `directory MODE` or `link TARGET`. */
export type State = string;

/** What is now at a name in a tree. Null if nothing is. */
export interface TreeEntry {
  /** One character for each byte. */
  name: string;
  state: State | null;
}

/** A changed entry, with its content. A large file comes in several, of which all but the last have `more`. */
export interface Piece extends TreeEntry {
  /** In base64. */
  data?: string;
  offset?: number;
  more?: boolean;
}

/** Each differs once git has changed that part of the container's repository. */
export interface GitStamps {
  refs: string;
  index?: string;
}

export interface ScriptSpec {
  /** For bash. `args` are its `$@`. */
  text: string;
  args?: string[];
  seconds: number;
  /** How many characters of the end of each stream are kept. */
  keep: number;
  input?: string;
  env?: Environment;
  /** What it leaves in the background lives on, where no sandbox ends it. */
  detaches?: boolean;
}

export interface Finished {
  code: number;
  timedOut: boolean;
  stdout: string;
  stderr: string;
}

export interface Greeting {
  /** The image's, with a home that can be written. */
  env: Environment;
  bash: string;
  hasGit: boolean;
  /** Whether its files have arrived, and `setup` has passed. */
  isReady: boolean;
  /** Absent from the first release's host, which keeps a base of its own and has no `tree.setBase`. */
  takesBase?: true;
}

/** A system call's failure, which the daemon words as it would one of its own. */
export interface Failed {
  failure: { code: string; message: string };
}

type Method<Params, Result = null> = { params: Params; result: Result };
type FileMethod<Params, Result> = Method<Params & { path: string }, Result | Failed>;
/** A call that is made again after a dropped link gets the first one's result. */
type Once = { id: string };

export interface MachineApi {
  methods: HostApi['methods'] & {
    /** `root` is the top of the copy. The scripts of any other `daemon` are ended. */
    greet: Method<{ daemon: string; root: string }, Greeting>;
    markReady: Method<object>;

    /** Follows the path's links, and gives the start of the file there. */
    'file.open': FileMethod<
      object,
      { path: string; found: { kind: 'file'; facts: FileFacts; head: string } | { kind: NotAFile } | Failed }
    >;
    'file.read': FileMethod<{ start: number; length: number }, string>;
    'file.list': FileMethod<object, Listed[]>;
    /** Part of a scratch file. */
    'file.upload': FileMethod<{ offset: number; data: string }, null>;
    /** The new content is `data`, after what is in the scratch file `begun`. */
    'file.replace': FileMethod<Once & { begun?: string; data: string; previous?: FileFacts; tag: string }, boolean>;
    /** Moves a terminal's long output to `path`, and gives its text. */
    'file.keepOutput': FileMethod<{ from: string }, string | null>;

    /**
     * The next of the changes since the base. Unless `first`, the daemon has stored the last answer. A `quick` look may
     * miss what a watcher does: writes through `mmap` or a hard link. `leftovers` adds the ignored files that may be work.
     */
    'tree.pull': Method<
      Once & { first: boolean; quick: boolean; leftovers?: boolean },
      { pieces: Piece[]; skipped: string[] } & GitStamps
    >;
    /** Gives the names that it did not write, since they have changed in the container too. */
    'tree.push': Method<Once & { pieces: Piece[] }, string[] | null>;
    /** Part of the daemon's base. The `first` part replaces what the host had. */
    'tree.setBase': Method<{ first: boolean; entries: TreeEntry[] }>;
    'tree.base': Method<object, { base: [string, State][] }>;

    'script.run': Method<Once & ScriptSpec & { cwd: string }, Finished>;
    'script.cancel': Method<Once>;

    'port.list': Method<object, number[]>;
    'port.open': Method<{ port: number }, number>;
    /** Null ends the stream, in both. Each answers when the other side is ready for more. */
    'port.read': Method<{ tunnel: number }, string | null>;
    'port.write': Method<{ tunnel: number; data: string | null }>;
    'port.close': Method<{ tunnel: number }>;
  };
  events: HostApi['events'];
}
