package office

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func readMail(t *testing.T, eml []byte) (header map[string]string, body string) {
	t.Helper()
	msg := must(mail.ReadMessage(bytes.NewReader(eml)))
	header = map[string]string{}
	for name := range msg.Header {
		header[name] = must(new(mime.WordDecoder).DecodeHeader(msg.Header.Get(name)))
	}
	return header, strings.ReplaceAll(string(must(io.ReadAll(quotedprintable.NewReader(msg.Body)))), "\r\n", "\n")
}

func TestMailNeedsABodyOrADocument(t *testing.T) {
	err := newBench(t, Options{}).skill("mail/send_email").Input.Check(json.RawMessage(`{"to": "ops@example.com"}`))
	if err == nil || !strings.Contains(err.Error(), "body") {
		t.Errorf("got %v", err)
	}
}

func TestOutboxHoldsOneMailForAStep(t *testing.T) {
	outbox := filepath.Join(t.TempDir(), "new")
	b := newBench(t, Options{Outbox: outbox})
	for range 2 {
		must(b.call("mail/send_email", "key", json.RawMessage(`{"to": "ops@example.com", "subject": "Hi\r\nBcc: x@example.com", "body": "Text"}`)))
	}
	if files := must(os.ReadDir(outbox)); len(files) != 1 {
		t.Errorf("got %v", files)
	}
	header, body := readMail(t, must(os.ReadFile(filepath.Join(outbox, "key.eml"))))
	if header["Bcc"] != "" || header["Subject"] != "Hi Bcc: x@example.com" || body != "Text\n" {
		t.Errorf("got %v %q", header, body)
	}
	if _, err := (mailer{from: "a@example.com", outbox: outbox}).send(t.Context(), email{To: []string{"a@example.com\r\nBcc: x@example.com"}}); fate(err) != "permanent" {
		t.Errorf("a line break in an address gave %v", err)
	}
}

// serveSMTP takes one connection on loopback. replies overrides the answer to a
// command, or to "." for the message's end. An empty one hangs up, and $ echoes the line.
func serveSMTP(t *testing.T, replies map[string]string) (address string, received <-chan []byte) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	messages := make(chan []byte, 1)
	usual := map[string]string{"EHLO": "250-test\r\n250 AUTH PLAIN", "AUTH": "235 ok", "DATA": "354 go on", "QUIT": "221 bye"}
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = conn.Close() }()
		text := textproto.NewConn(conn)
		for reply := "220 test"; reply != "" && text.PrintfLine("%s", reply) == nil; {
			line := "."
			if strings.HasPrefix(reply, "354") {
				var message []byte
				message, err = text.ReadDotBytes()
				messages <- message
			} else {
				line, err = text.ReadLine()
			}
			if err != nil {
				return
			}
			verb, _, _ := strings.Cut(line, " ")
			if override, ok := replies[verb]; ok {
				reply = strings.ReplaceAll(override, "$", line)
			} else if reply = usual[verb]; reply == "" {
				reply = "250 ok"
			}
		}
	}()
	return listener.Addr().String(), messages
}

func TestSMTP(t *testing.T) {
	for _, c := range []struct{ verb, reply, want string }{
		{"QUIT", "221 bye", "done"},
		{"QUIT", "", "done"},
		{"RSET", "", "done"},
		{"EHLO", "", "retry"},
		{"AUTH", "535 s3cret is wrong in $", "permanent"},
		{"RCPT", "550 no such user", "permanent"},
		{"RCPT", "451 later", "retry"},
		{"DATA", "", "retry"},
		{".", "554 refused", "permanent"},
		{".", "", "unknown"},
	} {
		address, received := serveSMTP(t, map[string]string{c.verb: c.reply})
		b := newBench(t, Options{SMTPURL: "smtp://user:s3cret@" + address, From: "Bus <bus@example.com>"})
		_, err := b.call("mail/send_email", "key", json.RawMessage(`{"to": ["ops@example.com"], "body": "你好"}`))
		if fate(err) != c.want {
			t.Errorf("%v: got %s: %v", c, fate(err), err)
		}
		if err == nil {
			if header, body := readMail(t, <-received); header["To"] != "<ops@example.com>" || body != "你好\n" {
				t.Errorf("got %v %q", header, body)
			}
		} else if text := err.Error(); strings.Contains(text, "s3cret") || strings.Contains(text, "AHVzZXIAczNjcmV0") {
			t.Errorf("the password is in %q", text)
		}
	}
}

func TestABadSMTPURLIsNotQuoted(t *testing.T) {
	for _, address := range []string{"http://u:s3cret@localhost", "smtp://u:s3cret%zz@localhost", "smtp://u:1/s3cret@localhost", "smtp://u:s3cret@localhost:0"} {
		if _, err := Handlers(Options{SMTPURL: address}); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
