name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: "20.20"
      - name: Install the programs that tests drive
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap fd-find fish mc ripgrep tcsh tmux tree zsh
          # Ubuntu's AppArmor would stop bubblewrap.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install a bash that is new enough, and the programs that tests drive
        if: runner.os == 'macOS'
        run: brew install bash fd fish ripgrep tmux tree
      - run: npm test
