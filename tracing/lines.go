package tracing

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxLineBytes has room for the largest value, in base64.
const maxLineBytes = 192 << 20

// errUnfinished comes with a last line that has no line break.
var errUnfinished = errors.New("the line has no end")

// lines splits a bundle. It undoes what saving a text file can do to the whole of it:
// a byte order mark, and CRLF at the end of every line.
type lines struct {
	in     *bufio.Reader
	number int
	bom    bool
	crlf   bool
}

func newLines(in io.Reader) (*lines, error) {
	const bom = "\uFEFF"
	l := &lines{in: bufio.NewReaderSize(in, 256<<10)}
	start, err := l.in.Peek(len(bom) + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if start, l.bom = bytes.CutPrefix(start, []byte(bom)); l.bom {
		_, _ = l.in.Discard(len(bom)) // they are in the buffer
	}
	fault := &Fault{Kind: Malformed, Line: 1}
	switch {
	case len(start) == 0:
		fault.Kind, fault.Message = Cut, "the file is empty"
	case bytes.HasPrefix(start, []byte{0xff, 0xfe}), bytes.HasPrefix(start, []byte{0xfe, 0xff}):
		fault.Message = "the file was converted to UTF-16, as > does in Windows PowerShell; convert it back to UTF-8, or export it with -o"
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		fault.Message = "the file is compressed with gzip; unpack it first"
	case start[0] != '{':
		fault.Message = "the file does not start as a bundle does; `skillbus trace export` writes one"
	default:
		return l, nil
	}
	return nil, fault
}

// next returns a line without its break, or io.EOF.
func (l *lines) next() ([]byte, error) {
	var text []byte
	for {
		part, err := l.in.ReadSlice('\n')
		text = append(text, part...)
		switch {
		case len(text) > maxLineBytes:
			return nil, &Fault{Kind: Malformed, Line: l.number + 1, Message: fmt.Sprintf("the line is longer than the limit of %d bytes", maxLineBytes)}
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF) && len(text) > 0:
			l.number++
			return text, errUnfinished
		case err != nil:
			return nil, err
		}
		text, crlf := bytes.CutSuffix(text[:len(text)-1], []byte("\r"))
		if l.number++; l.number == 1 {
			l.crlf = crlf
		}
		if crlf != l.crlf {
			return nil, &Fault{Kind: Edited, Line: l.number, Message: "some lines end in CRLF and others in LF, so the file was changed"}
		}
		return text, nil
	}
}
