# shellcheck shell=bash
# Completion for memprof. Commands, options, their values and the fields all come from --help.

# _memprof_help PROGRAM [COMMAND...]
_memprof_help() {
    ARGP_HELP_FMT=rmargin=2000 "${1/#\~/$HOME}" "${@:2}" --help 2>/dev/null
}

# _memprof_terms HELP HEADING: the first word of each line under the heading.
_memprof_terms() {
    sed -nE "/^$2:/,/^\$/s/^  ([^ ,]+).*/\1/p" <<<"$1"
}

# _memprof_fields PROGRAM
_memprof_fields() {
    _memprof_terms "$(_memprof_help "$1" report)" Fields
}

# _memprof_value_name HELP OPTION [SPLIT]: FILE for --input or -i, and nothing if it takes no value.
# An optional value counts if SPLIT is true, as it is after a =.
_memprof_value_name() {
    [[ $2 =~ ^-[-[:alnum:]]+$ ]] || return
    sed -nE "s/^ +($2, --[-a-z]+|(-., )?$2)=([^ ]+).*/\3/p" <<<"$1"
    [[ $3 && $3 != false ]] && sed -nE "s/^ +(-., )?$2\[=([^ ]+)].*/\2/p" <<<"$1"
}

# _memprof_offer WORDS CURRENT [COMPGEN_OPTION...]
_memprof_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" "${@:3}" -- "$2")
}

# _memprof_value PROGRAM VALUE_NAME, for the word in $cur.
_memprof_value() {
    local last=${cur##*[,+]}
    case $2 in
    FILE) _filedir ;;
    DIR) _filedir -d ;;
    KEYS | FIELDS)
        _memprof_offer "$(_memprof_fields "$1")" "$last" -P "${cur%"$last"}"
        compopt -o nospace
        ;;
    FIELD=*)
        _memprof_offer "$(_memprof_fields "$1")" "$cur" -S =
        compopt -o nospace
        ;;
    *\|*) _memprof_offer "$(sed -E 's/\[[^]]*]//g; s/\|/ /g' <<<"$2")" "$cur" ;;
    esac
}

# _memprof_operand HELP FROM: the index in $words of the first word that is no option or value.
_memprof_operand() {
    local i=$2
    while ((i < cword)) && [[ ${words[i]} == -* ]]; do
        if [[ ${words[i]} == -- ]]; then
            echo $((i + 1))
            return
        fi
        [[ $(_memprof_value_name "$1" "${words[i]}") ]] && ((i++))
        ((i++))
    done
    echo "$i"
}

# _memprof_workload INDEX: completes the command that starts there in $words.
_memprof_workload() {
    # COMP_WORDS is split at = and : too, so the same text takes more of its words.
    local IFS='' offset=0 before
    before="${words[*]:0:$1}"
    while [[ $before == ?* ]]; do
        before=${before:${#COMP_WORDS[offset++]}}
    done
    unset IFS
    _command_offset "$offset"
}

_memprof() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split help at command subcommand=() value_name
    _init_completion -s -n : || return
    help=$(_memprof_help "$1")
    at=$(_memprof_operand "$help" 1)
    if ((at < cword)) && [[ ${words[at]} != help ]]; then
        command=${words[at]}
        if [[ $command == mem || $command == c2c ]]; then
            local next
            next=$(_memprof_operand "$help" $((at + 1)))
            if ((next == cword)) && [[ $cur != -* ]]; then
                _memprof_offer "record report" "$cur"
                return
            elif ((next < cword)) && [[ ${words[next]} == re[cp]* ]]; then
                at=$next
                subcommand=("${words[at]}")
            fi
        fi
        help=$(_memprof_help "$1" "$command" "${subcommand[@]}")
        at=$(_memprof_operand "$help" $((at + 1)))
    fi
    value_name=$(_memprof_value_name "$help" "$prev" "$split")

    if [[ $help == *'[--] CMD'* && $at -le $cword && ${words[at]} != -* ]]; then
        _memprof_workload "$at"
    elif [[ $value_name ]]; then
        _memprof_value "$1" "$value_name"
    elif [[ $cur == -* ]]; then
        _memprof_offer "$(sed -nE 's/^ +(-., )?(--[-a-z]+).*/\2/p' <<<"$help")" "$cur"
    elif [[ ! $command ]]; then
        _memprof_offer "$(_memprof_terms "$help" Commands)" "$cur"
    elif [[ $command == diff ]]; then
        _filedir
    fi
}

complete -F _memprof memprof
