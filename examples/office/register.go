package office

import (
	"cmp"
	"fmt"
	"net/mail"
	"path/filepath"

	"github.com/skillbus/skillbus/worker"
)

// Options say where the examples' side effects go.
type Options struct {
	// Outbox is the folder for mail, as .eml files, and for room bookings. It is
	// made on first use. The default is "outbox".
	Outbox string
	// SMTPURL, such as smtp://user:password@host:587 or smtps://host, sends mail
	// through a server instead. TLS is required, except on loopback.
	SMTPURL string
	// From is the mail's sender. The default is skillbus@example.com.
	From string
}

// Register adds the examples to a worker.
func Register(w *worker.Worker, opts Options) error {
	all, err := Skills()
	if err != nil {
		return err
	}
	byID, err := Handlers(opts)
	if err != nil {
		return err
	}
	for _, skill := range all {
		if err := w.Add(skill, byID[skill.ID]); err != nil {
			return err
		}
	}
	return nil
}

// Handlers run the examples, by id.
func Handlers(opts Options) (_ map[string]worker.Handler, err error) {
	post := mailer{from: cmp.Or(opts.From, "skillbus@example.com"), outbox: cmp.Or(opts.Outbox, "outbox")}
	if _, err := mail.ParseAddress(post.from); err != nil {
		return nil, fmt.Errorf("the sender %q: %w", post.from, err)
	}
	if opts.SMTPURL != "" {
		if post.server, err = parseSMTP(opts.SMTPURL); err != nil {
			return nil, err
		}
	}
	rooms := calendar{filepath.Join(post.outbox, "bookings")}
	return map[string]worker.Handler{
		"sales/query_sales_data":    worker.Typed(querySales),
		"reporting/generate_report": worker.Typed(generateReport),
		"mail/send_email":           worker.Typed(post.send),
		"meetings/write_minutes":    worker.Typed(writeMinutes),
		"meetings/extract_todos":    worker.Typed(extractTodos),
		"policy/answer_from_faq":    worker.Typed(answerFromFAQ),
		"policy/search_handbook":    worker.Typed(searchHandbook),
		"calendar/find_free_slots":  worker.Typed(rooms.findFreeSlots),
		"rooms/book_room":           worker.Typed(rooms.bookRoom),
		"finance/convert_currency":  worker.Typed(convertCurrency),
		"inventory/check_stock":     worker.Typed(checkStock),
		"text/word_count":           worker.Typed(countWords),
	}, nil
}
