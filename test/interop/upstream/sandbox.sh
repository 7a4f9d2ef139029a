# shellcheck shell=bash
# Arguments: a folder to become /tmp; the paths that must stay visible, one a line; a command.
#
# This is the first process of new network, mount, host name and process namespaces. The
# command has only loopback, cannot write to the root filesystem, and has a /tmp of its
# own. All that it starts ends with it.
[ $$ = 1 ]
tmp=$1 visible=$2
shift 2

mkdir -m 1777 "$tmp"
mount --bind "$tmp" "$tmp"
grep -o '^/tmp/[^/]*' <<<"$visible" | sort -u | while read -r path; do
	mount --bind -o ro,X-mount.mkdir "$path" "$tmp/${path#/tmp/}"
done
mount --rbind "$tmp" /tmp
mount -o remount,bind,ro /
cd "$PWD" || exit

# Not exec: the first process has to reap orphans.
"$@"
exit
