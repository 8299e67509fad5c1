# The agent's shell. It reads none of the person's files. Set before this: __agt_exports_file.

# POSIX mode was only the way to have this file read and no other.
set +o posix +H -o emacs
shopt -u inherit_errexit 2>/dev/null
unset ENV HISTFILE INPUTRC
__agt_modes=(sane iutf8)

# A high number, which no script takes for its own.
exec 217>>"$__agt_exports_file"

__agt_save_exports() { builtin export -p && builtin printf '\0'; } 2>/dev/null >&217

# Returns 1 if the directory is gone, and has then moved to the nearest one above it.
__agt_find_directory() {
  [[ . -ef $PWD ]] && return
  local lost=$PWD place=$PWD
  until builtin cd -- "${place:-/}" 2>/dev/null || [[ -z $place ]]; do
    [[ $place == /* ]] && place=${place%/*} || place=
  done
  [[ $PWD == "$lost" ]] && return
  builtin printf '\n[%s is gone. The shell is now in %s.]\n' "$lost" "$PWD" >/dev/tty
  return 1
}

__agt_prepare() {
  __agt_find_directory && return
  builtin printf '[The command did not run.]\n'
  return 1
}

__agt_tidy() {
  IFS=$' \t\n'
  builtin trap - INT DEBUG RETURN
  builtin unset TMOUT
  __agt_find_directory
  __agt_save_exports
}

# The mark is in the prompt, so that it comes once the line editor has the keyboard.
__agt_ready() { PS1="\\[\\e[36m\\]\\W \\[\\e[0;2m\\]\\\$\\[\\e[m\\] \\[\\e]133;agt=$__agt_token;B\\a\\]"; }

# So that these may clear traps outside themselves.
declare -ft __agt_prompt __agt_end __agt_tidy __agt_restore_options

trap '{ __agt_save_exports; __agt_nonce= __agt_mark P; } 2>/dev/null' EXIT

__agt_save_exports
__agt_restore=${_AGT_RESTORE-}
unset _AGT_RESTORE
eval "$__agt_restore" 2>/dev/null
unset __agt_restore
