// Package backup defines a controller's backup file.
//
// It is a line that names the format, and then entries: a kind, a length and that
// many bytes. The first is the manifest, and the last the SHA-256 of all before it.
// The whole may be wrapped in age's encryption, with a passphrase.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/version"
)

const (
	magic = "reeve backup "
	// format is the version of the file's layout and its manifest.
	format = 1
	// maxEntry is MongoDB's limit on a document.
	maxEntry = 16 << 20
)

// Kind says what an entry holds.
type Kind byte

// The kinds of entry that hold one document each, by its collection.
const (
	Record  Kind = 'r'
	Blob    Kind = 'b'
	Archive Kind = 'a'
	Audit   Kind = 'u'
)

const (
	manifestKind Kind = 'm'
	sumKind      Kind = 's'
	// failureKind ends a stream that the controller could not finish, and says why.
	failureKind Kind = 'f'
)

// Manifest is what it takes to start a controller that can load the rest.
type Manifest struct {
	DataFormat int       `json:"data-format"`
	Release    string    `json:"release"`
	Taken      time.Time `json:"taken"`

	UUID        string `json:"uuid"`
	Incarnation int64  `json:"incarnation,omitempty"`
	CA          pki.CA `json:"ca"`
	SealKey     string `json:"seal-key"`
	APIPort     int    `json:"api-port"`
	CloudName   string `json:"cloud-name"`
	CloudType   string `json:"cloud-type"`

	// These describe the controller's own model, and its oldest controller's machine.
	ModelUUID   string            `json:"model-uuid"`
	ModelConfig map[string]string `json:"model-config,omitempty"`
	NextMachine int               `json:"next-machine"`
	Base        charm.Base        `json:"base,omitzero"`
	Constraints constraints.Value `json:"constraints,omitempty"`
}

// Jump returns where a counter that had reached n goes on after a restore. It is a
// round number, so that people can tell what is newer than the restore.
func Jump(n int) int { return (n/1000 + 2) * 1000 }

// Writer writes a backup. After an error it writes no more, and returns that error.
type Writer struct {
	out *bufio.Writer
	sum hash.Hash
}

// NewWriter begins one.
func NewWriter(out io.Writer, m Manifest) (*Writer, error) {
	w := &Writer{bufio.NewWriterSize(out, 64<<10), sha256.New()}
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(io.MultiWriter(w.sum, w.out), "%s%d\n", magic, format)
	return w, w.Add(manifestKind, text)
}

// Add writes an entry.
func (w *Writer) Add(kind Kind, data []byte) error {
	head := binary.BigEndian.AppendUint32([]byte{byte(kind)}, uint32(len(data)))
	_, err := io.Copy(io.MultiWriter(w.sum, w.out), io.MultiReader(bytes.NewReader(head), bytes.NewReader(data)))
	return err
}

// End completes the backup or, given a failure, makes sure that nobody takes it for one.
func (w *Writer) End(failure error) error {
	kind, data := sumKind, w.sum.Sum(nil)
	if failure != nil {
		kind, data = failureKind, []byte(failure.Error())
	}
	if err := w.Add(kind, data); err != nil {
		return err
	}
	return w.out.Flush()
}

// ErrDamaged means that a backup is not as it was written.
const ErrDamaged = errors.ConstError("the backup is damaged")

func damaged(how string) error { return fmt.Errorf("%w: %s", ErrDamaged, how) }

// Verify reads a whole backup, and returns its manifest if it is sound.
func Verify(in io.Reader) (Manifest, error) {
	return Read(in, func(Kind, []byte) error { return nil })
}

// Read passes each document to use. Only its return shows that they were sound.
func Read(in io.Reader, use func(Kind, []byte) error) (m Manifest, _ error) {
	buffered, sum := bufio.NewReaderSize(in, 64<<10), sha256.New()
	line, err := buffered.ReadSlice('\n')
	var layout int
	if _, errScan := fmt.Sscanf(string(line), magic+"%d\n", &layout); errScan != nil || layout < 1 {
		if err != nil && err != io.EOF && !errors.Is(err, bufio.ErrBufferFull) {
			return m, err
		}
		return m, fault.New(errors.NotValid, "it is not a backup that `reeve create-backup` made")
	} else if layout > format {
		return m, fault.New(errors.NotSupported, "it has format %d, and this Reeve reads format %d; use the release that made it", layout, format)
	}
	sum.Write(line)
	for first := true; ; first = false {
		before := sum.Sum(nil)
		kind, data, err := readEntry(io.TeeReader(buffered, sum))
		switch {
		case err != nil:
		case first:
			if kind != manifestKind || json.Unmarshal(data, &m) != nil {
				err = damaged("its manifest cannot be read")
			}
		case kind == Record, kind == Blob, kind == Archive, kind == Audit:
			err = use(kind, data)
		case kind == failureKind:
			err = errors.Errorf("the controller could not finish it: %.300q", data)
		case kind != sumKind || !bytes.Equal(data, before):
			err = damaged("its checksum does not match")
		default:
			return m, m.checkEnd(buffered)
		}
		if err != nil {
			return m, err
		}
	}
}

func (m Manifest) checkEnd(rest *bufio.Reader) error {
	if _, err := rest.ReadByte(); err == nil {
		return damaged("something follows its end")
	} else if err != io.EOF {
		return err
	}
	return nil
}

// Check refuses a backup that this release cannot restore.
func (m Manifest) Check() error {
	if m.DataFormat < version.OldestFormat || m.DataFormat > version.Format {
		return fault.New(errors.NotSupported, "its data has format %d, which this Reeve does not read; use Reeve %.40s, which made it", m.DataFormat, m.Release)
	}
	return nil
}

func readEntry(r io.Reader) (_ Kind, data []byte, err error) {
	var head [5]byte
	if _, err = io.ReadFull(r, head[:]); err == nil {
		size := binary.BigEndian.Uint32(head[1:])
		if size > maxEntry {
			return 0, nil, damaged("an entry's length is impossible")
		}
		data = make([]byte, size)
		_, err = io.ReadFull(r, data)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = damaged("it is cut short")
	}
	return Kind(head[0]), data, err
}
