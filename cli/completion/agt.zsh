#compdef agt
# agt's completion for zsh. In ~/.zshrc, after compinit: source <(agt completion zsh)
_agt() {
  local -a lines
  lines=(${(f)"$(agt __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  if [[ $lines[1] == :directories ]]; then
    compset -P '--*='
    _directories
  else
    lines=("${(@)lines//:/\\:}")
    lines=("${(@)lines/$'\t'/:}")
    _describe agt lines
  fi
}

# Saved as _agt in $fpath, this file is itself the function.
if [[ $funcstack[1] == _agt ]]; then
  _agt "$@"
else
  compdef _agt agt
fi
