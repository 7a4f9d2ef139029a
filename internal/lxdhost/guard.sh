# Makes one change to the host's network, and undoes it unless told in time to keep it.
# It is a process of its own so that it ends the job even if the agent is killed or frozen.
#
# $1 is a folder. Its file "trial" defines try, undo, keep and boot, and is renamed to
# "proven" by the decision to keep. $2 is how many seconds to wait for that word on stdin,
# after "ready" has been printed. Without $2, only what an earlier run left is finished.
cd "$1" || exit
trap : HUP INT TERM PIPE
exec 9>lock
flock 9 || exit
umask 022

write() {
	mkdir -p "${1%/*}" && (umask 077 && printf %s "$3" >"$1.new") && chmod "$2" "$1.new" &&
		sync "$1.new" && mv "$1.new" "$1" && sync "${1%/*}"
}

if [ -e trial ]; then
	. ./trial
	if [ "$2" ] && try </dev/null >&2 && echo ready && [ "$(timeout "$2" head -n 1)" = keep ] && mv trial proven; then
		sync .
	else
		# A reboot has undone it already. The log keeps the failure as its last line.
		[ "$boot" != "$(cat /proc/sys/kernel/random/boot_id)" ] || undo </dev/null >undo.log 2>&1
		rm trial
		[ -z "$2" ] || exit 3
	fi
fi
if [ -e proven ]; then
	. ./proven
	keep </dev/null >&2 && rm proven
fi
