package manual

import (
	"cmp"
	"context"
	"os"
	"path"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/systemd"
	"github.com/reeve-project/reeve/provider"
)

// ownHost is the path of the record.
type ownHost string

func (h ownHost) read(context.Context) (string, error) {
	data, err := os.ReadFile(string(h))
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

func (h ownHost) add(_ context.Context, text string) error {
	f, err := os.OpenFile(string(h), os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return cmp.Or(err, f.Sync(), f.Close())
}

func (ownHost) uninstall(context.Context) error {
	return fault.New(provider.ErrPermanent, "a controller cannot uninstall itself; use `reeve destroy-controller`")
}

type farHost struct {
	dialer remote.Dialer
	target remote.Target
}

func recordPath() string { return shell.Quote(path.Join(systemd.Controller.Dir(), recordName)) }

// beginning marks where a script's own output starts: a login may print first.
const beginning = "\n-- record --\n"

func (h farHost) read(ctx context.Context) (string, error) {
	out, err := h.run(ctx, "printf %s "+shell.Quote(beginning)+"\n[ ! -e "+recordPath()+" ] || cat "+recordPath())
	_, text, _ := strings.Cut(out, beginning)
	return text, err
}

func (h farHost) add(ctx context.Context, text string) error {
	_, err := h.run(ctx, "[ ! -e "+recordPath()+" ] || printf %s "+shell.Quote(text)+
		" | dd of="+recordPath()+" bs=4k iflag=fullblock oflag=append conv=notrunc,nocreat,fsync status=none")
	return err
}

func (h farHost) uninstall(ctx context.Context) error {
	_, err := h.run(ctx, systemd.Controller.UninstallScript())
	return errors.Annotate(err, "cannot uninstall the controller")
}

func (h farHost) run(ctx context.Context, script string) (string, error) {
	conn, err := h.dialer.Dial(ctx, h.target)
	if errors.Is(err, remote.ErrNoAnswer) {
		return "", errors.Errorf("%v (if the host has gone for good, `reeve unregister` forgets its controller)", err)
	} else if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.Run(ctx, script, nil)
}

// Claim makes the controller's folder on a host that has none, and so the
// instance. It fails if another controller has been quicker.
func Claim(ctx context.Context, conn *remote.Conn, facts remote.Facts, tags provider.Tags) (provider.Instance, error) {
	instance := provider.Instance{ID: "manual:" + conn.Host, Tags: tags, Address: facts.Address, Hardware: facts.Hardware}
	if conn.Host != facts.Address {
		instance.PublicAddress = conn.Host
	}
	_, err := conn.Run(ctx, `
dir=`+shell.Quote(systemd.Controller.Dir())+`
(umask 022 && mkdir -p "${dir%/*}")
draft=$(mktemp -d "$dir.XXXXXX")
trap 'rm -rf "$draft"' EXIT
printf %s `+shell.Quote(line(heading{format, instance.ID, instance.Address, tags}))+` >"$draft/`+recordName+`"
sync "$draft"/* "$draft"
mv -T "$draft" "$dir"`, nil)
	return instance, errors.Annotatef(err, "cannot make the controller's folder on %s", conn.Host)
}
