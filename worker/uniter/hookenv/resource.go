package hookenv

import (
	"crypto/sha512"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/download"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// resourceGet prints the path of the unit's copy, with no newline.
func (c *Context) resourceGet(in *invocation) error {
	if err := in.parse("NAME", 1, 1); err != nil {
		return err
	}
	args := params.UnitResourceArgs{UnitRef: c.ref, Name: in.Arg(0)}
	for {
		r, err := rpc.Call(in.ctx, c.Controller, params.FindResource, args)
		if err != nil {
			return errors.Annotate(err, "could not download resource")
		}
		path := filepath.Join(c.Dir, "resources", args.Name, r.Filename)
		err = download.Source{Size: r.Size, Sum: r.SHA384, Hash: sha512.New384, Chunk: func(n int) ([]byte, error) {
			args.ID, args.Chunk = r.ID, n
			chunk, err := rpc.Call(in.ctx, c.Controller, params.ReadResource, args)
			return chunk.Data, err
		}}.To(path)
		if err == nil {
			return in.call.WriteFile(in.output, []byte(path))
		} else if !errors.Is(err, errors.NotFound) { // That is one replaced in mid-download.
			return errors.Annotate(err, "could not download resource")
		}
	}
}
