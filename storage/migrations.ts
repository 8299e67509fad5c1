import first from './schema/1.sql?raw';
import second from './schema/2.sql?raw';
import third from './schema/3.sql?raw';

/** Step N takes a database from `user_version` N - 1 to N. A released step never changes: add another. */
export const migrations: readonly string[] = [first, second, third];
