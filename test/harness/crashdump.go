package harness

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/juju/errors"
)

// Crashdump runs `reeve crashdump`, and returns each file's content under a line "== NAME".
func (c *Client) Crashdump(args ...string) string {
	c.T.Helper()
	path := strings.TrimSpace(c.Run(append([]string{"crashdump", "-o", c.Path("dump.tar.gz")}, args...)...))
	file, err := os.Open(path)
	c.Check(err)
	defer file.Close()
	c.Check(os.Remove(path))
	unzipped, err := gzip.NewReader(file)
	c.Check(err)
	var all strings.Builder
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return all.String()
		}
		c.Check(err)
		_, name, _ := strings.Cut(header.Name, "/")
		fmt.Fprintln(&all, "==", name)
		_, err = io.Copy(&all, files)
		c.Check(err)
	}
}
