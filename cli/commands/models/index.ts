import type { Command } from '../../command.ts';
import { login } from './login.ts';
import { logout } from './logout.ts';
import { models } from './models.ts';

export const modelCommands: Command[] = [models, login, logout];
