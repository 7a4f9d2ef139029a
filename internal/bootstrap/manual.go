package bootstrap

import (
	"cmp"
	"context"
	"strings"

	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/provider/manual"
)

// onManual bootstraps onto a host that exists already.
func (j *job) onManual(ctx context.Context) error {
	target, err := remote.ParseTarget(j.Site.Endpoint)
	if err != nil {
		return err
	}
	j.record.Host, j.cloud = target.String(), manual.Outside(asOperator(j.key), target)
	p, err := j.openPayload(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	return j.attempt(ctx, func(ctx context.Context) error {
		j.progress.Step("Logging in to " + target.String())
		limited, cancel := context.WithTimeout(ctx, j.Config.timeout)
		defer cancel()
		h, err := login(limited, asOperator(j.key), target)
		if err != nil {
			return j.overdue(limited, err, target.Host+" did not answer")
		}
		defer h.Close()
		if err := cmp.Or(p.suits(h), j.checkBase(h.Host, h.Base)); err != nil {
			return err
		}
		j.made.asked = true
		// An interrupted claim could land after the clean-up had looked for it.
		lingering, cancel := linger(ctx)
		defer cancel()
		instance, err := manual.Claim(lingering, h.Conn, h.Facts, j.newTags())
		if err != nil {
			return err
		}
		j.made.instance, j.made.access = instance, " on "+h.Host
		var keys []string
		for _, key := range j.Config.settings().AuthorizedKeys() {
			keys = append(keys, key.Managed())
		}
		return j.install(ctx, h, instance, p, admitScript(keys))
	})
}

// admitScript lets keys log in as the user that every machine has. It makes
// that user, with sudo, if there is none.
func admitScript(keys []string) string {
	return `
user=` + sshkey.User + `
if ! getent passwd "$user" >/dev/null; then
	group=--user-group
	! getent group "$user" >/dev/null || group=--gid=$user
	[ -d /etc/sudoers.d ] || mkdir -m 750 /etc/sudoers.d
	echo "$user ALL=(ALL) NOPASSWD:ALL" | install -m 440 /dev/stdin /etc/sudoers.d/90-reeve
	useradd --create-home --shell /bin/bash --password '*' "$group" "$user"
fi
# As the user, so that no link in its home can lead root elsewhere.
printf '%s\n' ` + shell.Quote(strings.Join(keys, "\n")) + ` | runuser -u "$user" -- sh -ec '
	cd
	umask 077
	mkdir -p .ssh
	file=.ssh/authorized_keys
	[ ! -s $file ] || [ -z "$(tail -c 1 $file)" ] || echo >>$file
	while read -r key; do grep -qsxF -e "$key" $file || printf "%s\n" "$key" >>$file; done'`
}
