# Completion for bash. Commands and options are read from covey's own help.
_covey() {
  local word=${COMP_WORDS[COMP_CWORD]} command=() help choices
  ((COMP_CWORD > 1)) && command+=("${COMP_WORDS[1]}")
  [[ ${COMP_WORDS[1]} == plan ]] && ((COMP_CWORD > 2)) && command+=("${COMP_WORDS[2]}")
  help=$("${COMP_WORDS[0]}" "${command[@]}" --help 2>/dev/null)
  if [[ $word == -* ]]; then
    choices=$(sed -n 's/^  \(-.,\)\?\(--[a-z-]*\).*/\2/p' <<<"$help")
  else
    choices=$(sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\) .*/\1/p' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _covey covey
