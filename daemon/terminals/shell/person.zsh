# A person's zsh reads this as its .zshenv, and then their own files.
# Set before this: __agt_token, __agt_staged, __agt_carry and __agt_bash.

if (( ${+_AGT_ZDOTDIR} )); then ZDOTDIR=$_AGT_ZDOTDIR; else unset ZDOTDIR; fi
unset _AGT_ZDOTDIR
__agt_nonce=

__agt_mark() {
  emulate -L zsh
  local cwd=${${${PWD//\%/%25}//$'\a'/%07}//$'\n'/%0A}
  printf '\e]133;agt=%s;%s;%s;%s;%s\a' $__agt_token $1 "$__agt_nonce" "$2" $cwd >/dev/tty
}

__agt_run() {
  emulate -L zsh
  local code=130 entry
  read -r entry __agt_nonce <$__agt_staged
  __agt_mark C
  {
    $__agt_bash -c 'eval "$(<"$1")"' bash $__agt_staged
    code=$?
  } always {
    if [[ -s $__agt_carry ]]; then
      {
        IFS= read -rd '' entry && [[ $entry != $PWD ]] && builtin cd -- $entry
        while IFS= read -rd '' entry; do
          if [[ $entry == *=* ]]; then export $entry; else unset $entry; fi
        done
      } <$__agt_carry
      : >|$__agt_carry
    fi
    __agt_mark D $code
    __agt_nonce=
  }
  return code
}

__agt_preexec() { __agt_mark C }
__agt_precmd() { __agt_mark D $?; __agt_nonce=; __agt_mark B }
__agt_history() { [[ $1 != *__agt_run* ]] }
preexec_functions+=(__agt_preexec)
precmd_functions+=(__agt_precmd)
zshaddhistory_functions+=(__agt_history)

[[ ! -r ${ZDOTDIR:-$HOME}/.zshenv ]] || source "${ZDOTDIR:-$HOME}/.zshenv"
