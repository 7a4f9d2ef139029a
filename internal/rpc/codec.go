package rpc

import (
	"bytes"
	"encoding/json"
	stderrors "errors"
	"reflect"
	"strconv"
	"strings"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Reading JSON is much of what a call costs, and json/v2 does it in a third of the time.
// These options make it read as encoding/json does, which is left to explain what it refuses.
var lenient = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false), jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
	jsonv2.UnmarshalFromFunc(func(d *jsontext.Decoder, into *any) error {
		if d.PeekKind() != '0' {
			return stderrors.ErrUnsupported
		}
		number, err := d.ReadValue()
		*into = json.Number(number)
		return err
	}),
	// It would take this for an ordinary string.
	jsonv2.UnmarshalFunc(func(data []byte, into *json.Number) error { return json.Unmarshal(data, into) }),
)))

// Decode reads a call's arguments or result, which may be absent, into a zero value.
// Numbers of no fixed type stay json.Numbers, so that large integers stay exact.
func Decode(data json.RawMessage, out any) error {
	if len(data) == 0 || jsonv2.Unmarshal(data, out, lenient) == nil {
		return nil
	}
	reflect.ValueOf(out).Elem().SetZero()
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	err := d.Decode(out)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fault.New(errors.BadRequest, "expected a JSON object, not a JSON %s", wrong.Value)
		}
		return fault.New(errors.BadRequest, "field %q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return errors.WithType(err, errors.BadRequest)
}

// frame is a request or a reply.
type frame struct {
	ID uint64 `json:"request-id"`
	Request
	Error     string          `json:"error,omitempty"`
	ErrorCode string          `json:"error-code,omitempty"`
	Response  json.RawMessage `json:"response,omitempty"`
}

// decodeFrame returns as much as it could read, so that a refusal can name the request.
func decodeFrame(data []byte) (f frame, err error) {
	if jsonv2.Unmarshal(data, &f, lenient) != nil {
		f = frame{}
		err = json.Unmarshal(data, &f)
	}
	return f, err
}

// encode takes the payload on trust, where json.Marshal would parse it all again.
func (f frame) encode(out *bytes.Buffer) error {
	name, payload := `,"params":`, f.Params
	if f.Response != nil {
		name, payload = `,"response":`, f.Response
	}
	f.Params, f.Response = nil, nil
	if f.Method == "" && f.Error == "" {
		out.WriteString(`{"request-id":`)
		out.Write(strconv.AppendUint(out.AvailableBuffer(), f.ID, 10))
	} else if envelope, err := json.Marshal(f); err != nil {
		return err
	} else {
		out.Write(envelope[:len(envelope)-1])
	}
	if len(payload) > 0 {
		out.Grow(len(name) + len(payload) + 1)
		out.WriteString(name)
		out.Write(payload)
	}
	return out.WriteByte('}')
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func borrowBuffer() (_ *bytes.Buffer, done func()) {
	buffer := buffers.Get().(*bytes.Buffer)
	return buffer, func() {
		if buffer.Reset(); buffer.Cap() <= 64<<10 {
			buffers.Put(buffer)
		}
	}
}

// leadingID finds the request id in the start of a frame, so that the caller
// of an oversized request hears the refusal. It is 0 if the id comes later.
func leadingID(data []byte) uint64 {
	d := json.NewDecoder(bytes.NewReader(data))
	if _, err := d.Token(); err != nil {
		return 0
	}
	for {
		var value json.RawMessage
		key, err := d.Token()
		if err != nil || d.Decode(&value) != nil {
			return 0
		}
		var id uint64
		if name, _ := key.(string); strings.EqualFold(name, "request-id") && json.Unmarshal(value, &id) == nil {
			return id
		}
	}
}

func tooLarge(limit int64) error {
	return fault.New(errors.BadRequest, "the request is larger than the limit of %d KiB; send less at a time", limit>>10)
}
