# agt's completion for bash. In ~/.bashrc: source <(agt completion bash)
_agt() {
  local words=() word joined='' value typed
  # bash breaks words at : and =, so ID:NAME and --model=M have to be put together again.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    if [[ ${#words[@]} -gt 0 && ($joined || $word == [:=]) ]]; then
      words[${#words[@]} - 1]+=$word
    else
      words+=("$word")
    fi
    [[ $word == [:=] ]] && joined=yes || joined=''
  done
  word=${words[${#words[@]} - 1]}
  typed=${word##*[:=]}
  [[ $COMP_WORDBREAKS == *:* ]] || typed=${word##*=}

  COMPREPLY=()
  while IFS=$'\t' read -r value _; do
    if [[ $value == :directories ]]; then
      compopt -o dirnames 2>/dev/null
    else
      COMPREPLY+=("${value#"${word%"$typed"}"}")
    fi
  done < <(agt __complete "${words[@]}" 2>/dev/null)
}
complete -F _agt agt
