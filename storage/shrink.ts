import { isOutOfRoom } from './database.ts';
import { tidyIndex } from './search.ts';
import type { Sql } from './sql.ts';

/** Moving this many needs about 100 kB of log. */
const FEW_PAGES = 16;

/** Gives the room of deleted rows back to the file system. That takes room itself, so on a full disk it does what it can. */
export function shrink(sql: Sql): void {
  const checkpoint = () => sql.database.pragma('wal_checkpoint(TRUNCATE)');
  const freePages = () => Number(sql.database.pragma('freelist_count', { simple: true }));
  const vacuum = (pages: number) => {
    sql.database.exec(`PRAGMA incremental_vacuum(${pages})`);
    checkpoint();
  };
  fits(() => tidyIndex(sql));
  if (fits(() => vacuum(freePages()))) return;
  fits(() => {
    checkpoint();
    for (let left = freePages(); left > 0; left -= FEW_PAGES) vacuum(FEW_PAGES);
  });
}

function fits(work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (isOutOfRoom(error)) return false;
    throw error;
  }
}
