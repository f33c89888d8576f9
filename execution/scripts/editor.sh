# git's editor, when there is nobody to edit. $1 is the setting that it stands in for.
# An editor that the command itself chose still runs, and so does one that changes nothing.
setting=$1
shift
chosen=$(git config --show-scope "$setting" 2>/dev/null)
case $chosen in
command* | *"	true" | *"	:") editor=${chosen#*"	"} ;;
*)
    editor=${VISUAL:-${EDITOR:-false}}
    [ "$setting" = core.editor ] || editor=${GIT_EDITOR:-$editor}
    ;;
esac
if [ "$editor" = false ]; then
    echo "error: no editor can open in a task; give -m or --no-edit, or set GIT_EDITOR=true" >&2
    exit 1
fi
eval "$editor \"\$@\""
