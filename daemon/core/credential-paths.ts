/** Where programs usually keep credentials. A sandbox sees none of them, unless it is listed as writable. */
export const usualCredentials = [
  ...['~/.ssh', '~/.gnupg', '~/.password-store', '~/.local/share/keyrings', '~/.pki', '~/.config/op', '~/.config/sops'],
  ...['~/.aws', '~/.azure', '~/.config/gcloud', '~/.oci', '~/.kube', '~/.docker', '~/.config/containers/auth.json'],
  ...[
    '~/.vault-token',
    '~/.terraform.d/credentials.tfrc.json',
    '~/.config/rclone',
    '~/.s3cfg',
    '~/.pgpass',
    '~/.my.cnf',
  ],
  ...['~/.netrc', '~/.git-credentials', '~/.config/git/credentials', '~/.config/gh', '~/.config/glab-cli'],
  ...['~/.npmrc', '~/.pypirc', '~/.cargo/credentials', '~/.cargo/credentials.toml', '~/.gem/credentials'],
  ...['~/.cache/huggingface/token', '~/.codex', '~/.claude', '~/.claude.json', '~/.gemini', '~/.pi'],
  ...['~/.local/share/opencode', '~/.mozilla', '~/.thunderbird', '~/.config/google-chrome', '~/.config/chromium'],
  ...['~/.bash_history', '~/.zsh_history', '~/.local/share/fish/fish_history', '~/.Xauthority'],
  ...['Keychains', 'Cookies', 'Application Support/Google/Chrome', 'Application Support/Firefox'].map(
    (name) => `~/Library/${name}`,
  ),
  // Root owns these files, so a sandbox run by root could read them even without capabilities.
  ...['/etc/shadow', '/etc/shadow-', '/etc/gshadow', '/etc/gshadow-', '/etc/ssl/private'],
  ...['rsa', 'ecdsa', 'ed25519'].map((kind) => `/etc/ssh/ssh_host_${kind}_key`),
];

/** Variables that point at services outside the sandbox, such as ssh-agent, which act for any caller. */
export const serviceVariables = [
  'SSH_AUTH_SOCK',
  'SSH_AGENT_PID',
  'GPG_AGENT_INFO',
  'DBUS_SESSION_BUS_ADDRESS',
  'TMUX',
];
