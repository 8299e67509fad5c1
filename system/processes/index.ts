import { isLinux } from '../platform.ts';
import { procfs } from './procfs.ts';
import { psTable } from './ps.ts';

export const processes = isLinux ? procfs : psTable;
