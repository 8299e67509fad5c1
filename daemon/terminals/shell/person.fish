# A person's fish reads this after their own files.
# Set before this: __agt_token, __agt_staged, __agt_carry and __agt_bash.

set -g __agt_nonce ''

function __agt_mark
    set -l cwd (string replace -a % %25 -- $PWD | string replace -a \a %07 | string join %0A)
    printf '\e]133;agt=%s;%s;%s;%s;%s\a' $__agt_token $argv[1] "$__agt_nonce" "$argv[2]" "$cwd" >/dev/tty
end

function __agt_run
    read -l hash nonce <$__agt_staged
    set -g __agt_nonce $nonce
    __agt_mark C
    $__agt_bash -c 'eval "$(<"$1")"' bash $__agt_staged
end

function __agt_carry_over
    test -s $__agt_carry; or return
    set -l entries (string split0 <$__agt_carry)
    true >$__agt_carry
    test "$entries[1]" = "$PWD"; or cd $entries[1]
    for entry in $entries[2..]
        set -l parts (string split -m 1 = -- $entry)
        if set -q parts[2]
            set -gx $parts[1] (string join \n -- $parts[2..] | string collect)
        else
            set -eg $entry
        end
    end
end

function __agt_preexec --on-event fish_preexec
    __agt_mark C
end

function __agt_postexec --on-event fish_postexec
    set -l code $status
    __agt_carry_over
    __agt_mark D $code
    set -g __agt_nonce ''
end

function __agt_prompt --on-event fish_prompt
    __agt_mark D
    __agt_mark B
end
