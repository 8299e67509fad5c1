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
  ...['~/.config/hub', '~/.config/github-copilot', '~/.config/doctl', '~/.config/hcloud', '~/.config/stripe'],
  ...['~/.fly/config.yml', '~/.config/netlify', '~/.local/share/com.vercel.cli', '~/.config/.wrangler', '~/.wrangler'],
  ...['~/.config/configstore/firebase-tools.json', '~/.railway/config.json', '~/.supabase/access-token', '~/.doppler'],
  ...['~/.terraformrc', '~/.pulumi/credentials.json', '~/.databrickscfg', '~/.snowflake', '~/.dbt/profiles.yml'],
  ...['~/.boto', '~/.kaggle', '~/.modal.toml', '~/.sentryclirc', '~/.config/ngrok', '~/.cloudflared', '~/.mylogin.cnf'],
  ...[
    '~/.config/helm/registry',
    '~/.config/pypoetry/auth.toml',
    '~/.config/composer/auth.json',
    '~/.composer/auth.json',
  ],
  ...['~/.local/share/gem/credentials', '~/.local/share/uv/credentials', '~/.cache/huggingface/stored_tokens'],
  ...['~/.local/share/kwalletd', '~/.local/share/python_keyring', '~/.config/Bitwarden', '~/.config/Bitwarden CLI'],
  ...['~/.config/BraveSoftware', '~/.config/microsoft-edge', '~/snap/firefox', '~/snap/chromium', '~/.config/Slack'],
  ...['python', 'node_repl', 'psql', 'mysql', 'rediscli', 'sqlite'].map((program) => `~/.${program}_history`),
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
