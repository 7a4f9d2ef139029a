package charm

import (
	"io"
	"io/fs"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxEntries counts files, links and folders, listed or implied.
	maxEntries      = 100_000
	maxUnpackedSize = 4 << 30
	maxPathLength   = 1024
	maxPartLength   = 255 // of one name in a path, as on Linux file systems
	// maxLinkHops is as many links as os.Root follows in one path.
	maxLinkHops = 8
)

// entry is a file, folder or symbolic link in a charm.
type entry struct {
	path   string // clean, relative and slash-separated
	mode   fs.FileMode
	size   int64                         // of a file
	open   func() (io.ReadCloser, error) // a file's content
	target string                        // of a link

	parent   *entry
	children map[string]*entry
	implied  bool // a folder known only from the paths below it
}

func (e *entry) isLink() bool { return e.mode.Type() == fs.ModeSymlink }

// tree is the layout of a charm, whether it comes from an archive or a folder.
// It holds the rules that make a layout safe to unpack.
type tree struct {
	root    *entry
	entries []*entry // in the order added, each folder before its content
	size    int64
}

func newTree() *tree {
	return &tree{root: &entry{path: ".", mode: fs.ModeDir}}
}

// add puts e in the tree, along with any folders that lead to it.
func (t *tree) add(e *entry) error {
	if err := checkPath(e.path); err != nil {
		return err
	}
	if !e.mode.IsRegular() && !e.mode.IsDir() && !e.isLink() {
		return invalidf("%q is a device, pipe or socket; a charm holds only files, folders and links, so leave it out", e.path)
	}
	if e.size < 0 || e.size > maxUnpackedSize-t.size {
		return invalidf("the charm unpacks to more than the limit of %d GiB; leave large files out", maxUnpackedSize>>30)
	}
	t.size += e.size

	if e.path = path.Clean(e.path); e.path == "." {
		if !e.mode.IsDir() {
			return invalidf("a file in the archive has no name; pack the charm again")
		}
		return nil
	}
	parent, err := t.folderFor(e.path)
	if err != nil {
		return err
	}
	switch old := parent.children[path.Base(e.path)]; {
	case old == nil:
		return t.attach(parent, e)
	case !old.implied:
		return invalidf("%q is in the archive twice; pack the charm again", e.path)
	case !e.mode.IsDir():
		return notFolder(e)
	default:
		old.mode, old.implied = e.mode, false
		return nil
	}
}

// folderFor returns the folder that holds name, and implies it if need be.
func (t *tree) folderFor(name string) (*entry, error) {
	folder, start := t.root, 0
	for {
		part, _, more := strings.Cut(name[start:], "/")
		if !more {
			return folder, nil
		}
		next := folder.children[part]
		if next == nil {
			next = &entry{path: name[:start+len(part)], mode: fs.ModeDir | 0o755, implied: true}
			if err := t.attach(folder, next); err != nil {
				return nil, err
			}
		}
		if !next.mode.IsDir() {
			return nil, notFolder(next)
		}
		folder, start = next, start+len(part)+1
	}
}

func (t *tree) attach(parent, e *entry) error {
	if len(t.entries) == maxEntries {
		return tooManyEntries()
	}
	if parent.children == nil {
		parent.children = make(map[string]*entry)
	}
	parent.children[path.Base(e.path)] = e
	e.parent = parent
	t.entries = append(t.entries, e)
	return nil
}

func tooManyEntries() error {
	return invalidf("the charm has more than the limit of %d files and folders; leave some out", maxEntries)
}

func notFolder(e *entry) error {
	kind := "file"
	if e.isLink() {
		kind = "link"
	}
	return invalidf("%q is a %s, yet the archive has entries below it; pack the charm again", e.path, kind)
}

func checkPath(name string) error {
	if len(name) > maxPathLength {
		return invalidf("path %.64q... is longer than the limit of %d bytes; shorten it", name, maxPathLength)
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return invalidf("path %q has a control character or is not UTF-8; rename it", name)
	}
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case part == ".." || path.IsAbs(name):
			return invalidf(`path %q could lead out of the charm's folder; use relative paths without ".."`, name)
		case len(part) > maxPartLength:
			return invalidf("name %.64q... is longer than the limit of %d bytes; shorten it", part, maxPartLength)
		}
	}
	return nil
}

// check applies the rules that need the whole tree.
func (t *tree) check() error {
	if e := t.root.children[revisionFile]; e != nil && !e.mode.IsRegular() {
		return invalidf("%q must be a plain file, since unpacking writes it; rename it", revisionFile)
	}
	for _, e := range t.entries {
		if !e.isLink() {
			continue
		}
		if e.target == "" || len(e.target) > maxPathLength || strings.Contains(e.target, "\x00") {
			return invalidf("link %q has an empty, overlong or broken target; remove it", e.path)
		}
		if _, err := t.resolve(e.path); err != nil {
			return err
		}
	}
	return nil
}

// resolve follows name through the tree as the kernel would, so that ".." after
// a link starts from the link's target. It returns nil if nothing is there.
func (t *tree) resolve(name string) (*entry, error) {
	var (
		at      = t.root
		missing int // how far the walk has gone below at, through absent folders
		hops    int
	)
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		switch next := at.children[part]; {
		case part == "" || part == ".":
		case part == ".." && missing > 0:
			// A hook may create the absent folder, so the walk goes on.
			missing--
		case part == "..":
			if at = at.parent; at == nil {
				return nil, linkEscapes(name)
			}
		case missing > 0 || next == nil:
			missing++
		case !next.isLink():
			at = next
		case path.IsAbs(next.target):
			return nil, linkEscapes(name)
		case hops == maxLinkHops:
			return nil, invalidf("link %q loops, or passes through more than %d links; point it straight at its target", name, maxLinkHops)
		default:
			hops++
			rest = next.target + "/" + rest
		}
	}
	if missing > 0 {
		return nil, nil
	}
	return at, nil
}

func linkEscapes(name string) error {
	return invalidf("link %q leads out of the charm's folder; make it a relative link within the charm, or copy its target in", name)
}

// file returns the regular file at name, following links, or nil.
func (t *tree) file(name string) *entry {
	if e, _ := t.resolve(name); e != nil && e.mode.IsRegular() {
		return e
	}
	return nil
}
