# shellcheck shell=bash disable=SC2154 # agent.go sets the variables.

fail() {
	echo "ERROR cannot install the agent: $*" >&2
	exit 1
}

check_host() {
	local here
	here=$(uname -m)
	case $here in
	x86_64) here=amd64 ;;
	aarch64) here=arm64 ;;
	ppc64le) here=ppc64el ;;
	esac
	[[ $here == "${arch/ppc64le/ppc64el}" ]] ||
		fail "this machine is $here and the controller is $arch; use a machine of the controller's architecture"
	((EUID == 0)) || fail "this must run as root"
	[[ -d /run/systemd/system ]] || fail "this machine does not run systemd; use one that does"
}

# Each fetch_ function saves the binary from an address, and says why if it cannot.
fetch_curl() {
	curl --disable --silent --show-error --fail --noproxy '*' \
		--cacert "$work/ca" --capath "$work" --header "@$work/header" \
		--connect-timeout 5 --speed-limit 1024 --speed-time 20 \
		--connect-to "::$1" --output "$work/reeve" "https://juju-apiserver$route"
}

fetch_python3() {
	python3 -I - "$1" "$route" "$work" <<'END_OF_PYTHON'
import http.client, shutil, socket, ssl, sys
address, route, work = sys.argv[1:]
host, port = address.rsplit(":", 1)
try:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations(work + "/ca")
    conn = http.client.HTTPConnection("juju-apiserver")
    conn.sock = tls.wrap_socket(socket.create_connection((host.strip("[]"), port), 5), server_hostname=conn.host)
    conn.sock.settimeout(20)
    conn.request("GET", route, headers=dict([open(work + "/header").read().strip().split(": ")]))
    reply = conn.getresponse()
    if reply.status != 200:
        sys.exit("the controller returned error: %d" % reply.status)
    with open(work + "/reeve", "wb") as out:
        shutil.copyfileobj(reply, out)
    if reply.length:
        sys.exit("the download was cut short")
except (OSError, http.client.HTTPException) as error:
    sys.exit(str(error))
END_OF_PYTHON
}

download() {
	local tool address why causes last='' pause=1 deadline=$((SECONDS + 60))
	tool=$(command -v curl || command -v python3) || fail "this machine has neither curl nor python3; install one of them"
	# printf is built in, so the nonce is in no process's arguments.
	printf '%s\n' "$ca" >"$work/ca"
	printf 'Authorization: Basic %s\n' "$login" >"$work/header"
	while true; do
		causes=''
		for address in "${addresses[@]}"; do
			if why=$("fetch_${tool##*/}" "$address" 2>&1); then
				rm "$work/ca" "$work/header"
				return
			fi
			causes+="${causes:+; }$address: ${why%%$'\n'*}"
		done
		if [[ $causes == *'error: 40'[13]* ]]; then
			((SECONDS < deadline)) || fail "the controller does not expect machine $machine ($causes); add the machine again"
		elif $patient; then
			deadline=$((SECONDS + 60))
		else
			((SECONDS < deadline)) || fail "cannot download it ($causes); let this machine reach the controller's API port"
		fi
		if $patient && [[ ${causes//[0-9]/} != "$last" ]]; then
			echo "Waiting for the controller ($causes)"
			last=${causes//[0-9]/}
		fi
		sleep $((pause < 8 ? pause++ : pause)).$((RANDOM % 10))
	done
}

# The folder appears whole or not at all.
install_files() {
	rm -rf "$work"
	mkdir -m 700 "$work"
	trap 'rm -rf "$work"; rmdir --ignore-fail-on-non-empty "${dir%/*}"' EXIT
	download
	[[ $(sha256sum <"$work/reeve") == "$sha256 "* ]] ||
		fail "the download does not have the SHA-256 that the controller gave; add the machine again"
	printf '%s\n' "$seed" >"$work/agent.json"
	chmod 600 "$work/agent.json"
	chmod 755 "$work/reeve" "$work"
	sync "$work"/* "$work"
	# An earlier agent may be part of the way through removing itself.
	systemctl stop "$unit" 2>/dev/null || true
	systemctl stop "$removal" 2>/dev/null || true
	rm -rf --one-file-system "$removed"
	mv -T "$work" "$dir"
	sync "${dir%/*}"
}

add_user() {
	! getent passwd "$user" >/dev/null || return 0
	local group=--user-group
	! getent group "$user" >/dev/null || group=--gid=$user
	[[ -d /etc/sudoers.d ]] || mkdir -m 750 /etc/sudoers.d
	echo "$user ALL=(ALL) NOPASSWD:ALL" | install -m 440 /dev/stdin /etc/sudoers.d/90-reeve
	# sshd may refuse even a key to an account whose password is locked.
	useradd --create-home --shell /bin/bash --password '*' "$group" "$user"
}

main() {
	set -euo pipefail
	umask 022
	check_host
	exec 9>/run/reeve-agent-install.lock
	flock --wait 90 9 || fail "another installation is under way; let it finish"
	work=$dir.new
	if [[ ! -e $dir/agent.json ]]; then
		mkdir -p "${dir%/*}"
		install_files
	elif [[ $(<"$dir/agent.json") != *"$nonce"* ]]; then
		fail "this host has another machine's agent; remove that machine from its model or, if its controller has gone," \
			"run: sudo systemctl disable --now $unit && sudo rm -r $dir"
	fi
	add_user
	install_service
	echo "The agent of machine $machine is running."
}
