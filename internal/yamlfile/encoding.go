package yamlfile

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// toUTF8 returns data as valid UTF-8 with LF line ends and no byte order mark.
func toUTF8(data []byte) ([]byte, error) {
	if order := utf16Order(data); order != nil {
		var err error
		if data, err = fromUTF16(data, order); err != nil {
			return nil, err
		}
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			// The many 8-bit encodings cannot be told apart, so don't guess.
			return nil, notText(data[:i])
		}
		i += size
	}
	return data, nil
}

// utf16Order returns nil unless data is UTF-16. Without a byte order mark,
// YAML tells by the zero byte in the first character, which is ASCII.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0:
		return binary.BigEndian
	}
	return nil
}

// fromUTF16 refuses broken input, where the libraries would substitute U+FFFD.
func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	text := make([]byte, 0, len(data)/2)
	for len(data) >= 2 {
		r := rune(order.Uint16(data))
		data = data[2:]
		if utf16.IsSurrogate(r) {
			if len(data) < 2 {
				return nil, notText(text)
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == unicode.ReplacementChar {
				return nil, notText(text)
			}
			data = data[2:]
		}
		text = utf8.AppendRune(text, r)
	}
	if len(data) > 0 {
		return nil, notText(text)
	}
	return text, nil
}

func notText(before []byte) error {
	return errorAt(1+countLineEnds(before), "this is not UTF-8 or UTF-16 text; save the file as UTF-8")
}

func countLineEnds(text []byte) int {
	return bytes.Count(text, []byte("\n"))
}
