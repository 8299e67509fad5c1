import type { RequestInfo, RequestOutcome, SavedRule } from '../protocol/shapes/request.ts';
import type { Sql } from './sql.ts';

export interface RuleOffer {
  project: string;
  /** By default `command`. */
  kind?: SavedRule['kind'];
  /** Empty if agt suggests none. */
  rules: Pick<SavedRule, 'rule' | 'exact'>[];
  /** What a person's own rules must cover. */
  commands?: { words: string[]; start: number; redirects: string[] }[];
}

/** What `approve --always` would store: rules for a project, or a grant to one conversation. */
export type Offer = RuleOffer | { subject: string };

export interface NewRequest {
  info: RequestInfo;
  call: number;
  /** Stands for exactly what the person is shown. A request for a secret or a host has none. */
  fingerprint: string | null;
  /** Whether it can still be answered after the daemon has ended. */
  durable: boolean;
  offer?: Offer;
}

export interface Closing {
  outcome: RequestOutcome;
  answerer?: string;
  /** The reason for a denial. */
  remark?: string;
}

export interface RequestRow {
  id: string;
  conversation: string;
  call: number;
  fingerprint: string | null;
  durable: 0 | 1;
  /** Null while it is open. */
  outcome: RequestOutcome | null;
  answerer: string | null;
  remark: string | null;
}

/** Closed requests are kept only to tell a late answerer who came first. The transcript is the record. */
const KEPT_CLOSED = 1000;

const SELECT = 'SELECT id, conversation, call, fingerprint, durable, outcome, answerer, remark FROM requests';

/** Requests, and what their answers granted for good. */
export class RequestTable {
  constructor(private readonly sql: Sql) {}

  insert({ info, call, fingerprint, durable, offer }: NewRequest): void {
    this.sql.transaction(() => {
      const { id } = this.sql.run(
        'INSERT INTO requests (id, conversation, call, fingerprint, durable, info, offer) VALUES (?, ?, ?, ?, ?, ?, ?)',
        ...[info.id, info.conversation, call, fingerprint, Number(durable)],
        ...[JSON.stringify(info), JSON.stringify(offer ?? null)],
      );
      this.sql.run('DELETE FROM requests WHERE rowid <= ? AND outcome IS NOT NULL', id - KEPT_CLOSED);
    });
  }

  close(id: string, { outcome, answerer, remark }: Closing): void {
    const query = 'UPDATE requests SET outcome = ?, answerer = ?, remark = ?, info = NULL, offer = NULL WHERE id = ?';
    this.sql.run(query, outcome, answerer ?? null, remark ?? null, id);
  }

  /** For a daemon that is starting. */
  lapseFleeting(): void {
    this.sql.run("UPDATE requests SET outcome = 'lapsed', info = NULL WHERE outcome IS NULL AND NOT durable");
  }

  get(id: string): RequestRow | undefined {
    return this.sql.get(`${SELECT} WHERE id = ?`, id);
  }

  /** The first few whose id starts so. */
  withPrefix(prefix: string): RequestRow[] {
    return this.sql.all(`${SELECT} WHERE id >= @prefix AND id < @prefix || '~' LIMIT 5`, { prefix });
  }

  /** The latest request for approval of this call, unless it lapsed. */
  approvalOf(conversation: string, call: number): RequestRow | undefined {
    const query = `${SELECT} WHERE conversation = ? AND call = ? AND fingerprint IS NOT NULL
                   AND outcome IS NOT 'lapsed' ORDER BY rowid DESC`;
    return this.sql.get(query, conversation, call);
  }

  /** Oldest first. */
  open(conversation?: string): RequestInfo[] {
    const query = 'SELECT info FROM requests WHERE outcome IS NULL';
    const rows =
      conversation === undefined
        ? this.sql.all<{ info: string }>(`${query} ORDER BY rowid`)
        : this.sql.all<{ info: string }>(`${query} AND conversation = ? ORDER BY rowid`, conversation);
    return rows.map(({ info }) => JSON.parse(info));
  }

  /** What only an open request has. */
  details(id: string): { info: RequestInfo; offer: Offer | null } | undefined {
    const query = 'SELECT info, offer FROM requests WHERE id = ? AND outcome IS NULL';
    const row = this.sql.get<{ info: string; offer: string }>(query, id);
    return row && { info: JSON.parse(row.info), offer: JSON.parse(row.offer) };
  }

  accept(conversation: string, offer: Offer): void {
    if ('subject' in offer) {
      this.sql.run('INSERT OR IGNORE INTO grants VALUES (?, ?)', conversation, offer.subject);
      return;
    }
    for (const { rule, exact } of offer.rules) {
      const query = 'INSERT OR IGNORE INTO saved_rules (project, kind, rule, exact) VALUES (?, ?, ?, ?)';
      this.sql.run(query, offer.project, offer.kind ?? 'command', rule, Number(exact));
    }
  }

  isGranted(conversation: string, subject: string): boolean {
    return !!this.sql.get('SELECT 1 FROM grants WHERE conversation = ? AND subject = ?', conversation, subject);
  }

  /** Those of one project, or of all. */
  rules(project?: string, kind?: SavedRule['kind']): SavedRule[] {
    const query = `SELECT id, rule, exact, project, kind FROM saved_rules
                   WHERE project = coalesce(@project, project) AND kind = coalesce(@kind, kind) ORDER BY id`;
    return this.sql
      .all<Omit<SavedRule, 'exact'> & { exact: number }>(query, { project: project ?? null, kind: kind ?? null })
      .map((row) => ({ ...row, exact: row.exact === 1 }));
  }

  deleteRule(id: number): void {
    this.sql.run('DELETE FROM saved_rules WHERE id = ?', id);
  }
}
