package runindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/wire"
)

// scan is what the headers of a block's records say, as far as they have been read.
type scan struct {
	block block
	// upTo never passes the last message that was seen, since in a cluster the
	// server that answers may lack later ones.
	upTo    uint64
	entries []entry
	// replaced are the sequences, in this block or earlier, that a later record of
	// their run follows.
	replaced []uint64
	seen     anchor
}

// anchor tells one trace from another that has the same sequences.
type anchor struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
}

func newScan(b block) scan { return scan{block: b, upTo: b.before()} }

// latest are the entries that no record of the block has replaced.
func (s *scan) latest() []entry {
	replaced := setOf(s.replaced)
	return slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return replaced[e.sequence] })
}

func setOf(sequences []uint64) map[uint64]bool {
	set := make(map[uint64]bool, len(sequences))
	for _, sequence := range sequences {
		set[sequence] = true
	}
	return set
}

// scan reads on to a sequence of the block. It only appends, so copies stay valid.
func (x *Index) scan(ctx context.Context, s scan, last uint64) (_ scan, err error) {
	if s.upTo >= last {
		return s, nil
	}
	ctx, cancel := context.WithTimeout(ctx, wire.CallTimeout)
	defer cancel()
	// A filter by subject would have the server count through all the runs.
	consumer, err := x.trace.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: s.upTo + 1,
		HeadersOnly: true, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: wire.CallTimeout,
	})
	if err != nil {
		return s, fmt.Errorf("read the trace's headers: %w", err)
	}
	defer func() { _ = x.trace.DeleteConsumer(ctx, consumer.CachedInfo().Name) }() // else it expires
	for read, pending := uint64(0), consumer.CachedInfo().NumPending; pending > 0 && s.upTo < last; {
		batch, err := consumer.FetchNoWait(int(min(pending, last-s.upTo)))
		if err != nil {
			return s, err
		}
		pending = 0
		for msg := range batch.Messages() {
			meta, err := msg.Metadata()
			if read++; err != nil || meta.Sequence.Consumer != read {
				return s, cmp.Or(err, errors.New("a header of the trace was lost on its way"))
			}
			s.seen, s.upTo, pending = anchor{meta.Sequence.Stream, meta.Timestamp}, min(meta.Sequence.Stream, last), meta.NumPending
			if s.seen.Sequence > last {
				return s, nil
			}
			s.add(msg)
		}
		if err := cmp.Or(batch.Error(), ctx.Err()); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *scan) add(msg jetstream.Msg) {
	header := msg.Headers()
	if header.Get(wire.StatusHeader) == "" {
		return // not a router's
	}
	s.entries = append(s.entries, entryOf(s.seen.Sequence, s.seen.Time, wire.Sender(msg.Subject()), header))
	// The broker keeps the condition of the compare-and-set, which is the run's message before.
	if before, _ := strconv.ParseUint(header.Get(jetstream.ExpectedLastSubjSeqHeader), 10, 64); before > 0 {
		s.replaced = append(s.replaced, before)
	}
}
