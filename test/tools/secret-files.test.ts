import { expect, test } from 'vitest';
import { isSecretFile, secretFilesAmong } from '../../daemon/core/secret-files.ts';

test.each([
  '.env~',
  '#.env#',
  '.envrc.orig',
  'prod.env.2026-01-31',
  '.netrc.swp',
  '.id_rsa.swo',
  'id_ed25519.bak',
  'server.key.old',
  'server.pem.~2~',
  'credentials (1).json',
  'secrets copy 2.yaml.bak~',
  'secrets_backup.toml',
  'terraform.tfstate.1712345678.backup',
  '.ssh.bak/config',
  '.docker/config.json.gz',
])('%s is a backup of a secret file', (path) => {
  expect(isSecretFile(`/app/${path}`)).toBe(true);
  expect(secretFilesAmong([path, 'src/main.c'])).toEqual([path]);
});

test.each(['main.c~', '.env.example.bak', 'id_rsa.pub.old', 'secrets_old.py', 'secrets.new/page.tsx', 'keys.1'])(
  '%s is not',
  (path) => {
    expect(isSecretFile(`/app/${path}`)).toBe(false);
  },
);
