# agt's completion for fish: agt completion fish > ~/.config/fish/completions/agt.fish
function __agt_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    set -e words[1]
    set -l lines (agt __complete $words "$current" 2>/dev/null)
    if test "$lines[1]" = :directories
        __fish_complete_directories "$current"
    else
        string join \n -- $lines
    end
end
complete --command agt --no-files --arguments '(__agt_complete)'
