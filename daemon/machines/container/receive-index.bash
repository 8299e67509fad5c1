# Sets the index entries on stdin, and stores the commits in $@ as stashes. What the repository lacks is left out.
set -eo pipefail
any_id=$(git hash-object /dev/null)
entries=()
while IFS= read -rd '' entry; do entries+=("$entry"); done
for entry in "${entries[@]}"; do
  version=${entry%%$'\t'*} path=${entry#*$'\t'}
  if [[ $version == deleted || $version == intended ]]; then
    printf '0 %s\t%s\0' "$any_id" "$path"
  elif [[ $version == 160000* ]] || git cat-file -e "${version#* }"; then
    printf '%s\t%s\0' "$version" "$path"
  fi
done | git update-index -z --index-info
for entry in "${entries[@]}"; do
  path=${entry#*$'\t'}
  if [[ $entry == intended* && -f $path ]]; then git --literal-pathspecs add --intent-to-add --force -- "$path"; fi
done
for commit; do
  if git cat-file -e "$commit"; then git stash store --quiet "$commit"; fi
done
