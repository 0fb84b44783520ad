# Completes weft's commands and options from its own help, and anything else as a file.
_weft() {
    local word=${COMP_WORDS[COMP_CWORD]} choices
    if [ "$COMP_CWORD" -eq 1 ]; then
        choices=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $word == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+')
    else
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _weft weft
