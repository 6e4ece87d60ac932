# shellcheck shell=bash
# Completion of timerctl for bash. timerctl finds the words and quotes them; nothing is evaluated.

_timerctl() {
    local found

    COMPREPLY=()
    found=$("${1/#\~\//$HOME/}" --complete "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
    if (($? == 3)); then
        compopt -o default
    elif [[ $found ]]; then
        mapfile -t COMPREPLY <<<"$found"
        [[ ${COMPREPLY[0]} != */ ]] || compopt -o nospace
    fi
}

complete -F _timerctl timerctl
