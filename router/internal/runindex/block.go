package runindex

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/skillbus/skillbus/internal/wire"
)

// span is how many sequences of the trace one block covers. It weighs the blocks
// that a rare filter reads against the headers that are read for the unfinished one.
const span = 2048

// blockFormat is a stored block's first byte. Each entry follows as its offset in
// the block, its time less that of the entry before and its number of tags, all as
// varints, and then its tags.
const blockFormat = 1

// entry stands for a record that was its run's last.
type entry struct {
	sequence uint64
	// updated is the run's time, in Unix milliseconds.
	updated int64
	tags    []tag
}

// A block is a number: block n covers the sequences from n*span+1 to (n+1)*span.
type block uint64

func blockOf(sequence uint64) block { return block((max(sequence, 1) - 1) / span) }

func (b block) before() uint64 { return uint64(b) * span }
func (b block) last() uint64   { return b.before() + span }
func (b block) String() string { return strconv.FormatUint(uint64(b), 10) }

func (b block) encode(entries []entry) []byte {
	data, previous := []byte{blockFormat}, int64(0)
	for _, e := range entries {
		data = binary.AppendUvarint(data, e.sequence-b.before())
		data = binary.AppendUvarint(binary.AppendVarint(data, e.updated-previous), uint64(len(e.tags)))
		for _, t := range e.tags {
			data = binary.BigEndian.AppendUint32(data, uint32(t))
		}
		previous = e.updated
	}
	return data
}

func (b block) decode(data []byte) (entries []entry, ok bool) {
	if len(data) == 0 || data[0] != blockFormat {
		return nil, false
	}
	entries = make([]entry, 0, min(span, len(data)/12))
	tags, updated := make([]tag, 0, len(data)/4), int64(0)
	for data = data[1:]; len(data) > 0; {
		offset, i := binary.Uvarint(data)
		later, j := binary.Varint(data[max(i, 0):])
		count, k := binary.Uvarint(data[max(i, 0)+max(j, 0):])
		if min(i, j, k) <= 0 || offset == 0 || offset > span || count > uint64(len(data)-i-j-k)/4 {
			return nil, false
		}
		first := len(tags)
		for data = data[i+j+k:]; count > 0; count, data = count-1, data[4:] {
			tags = append(tags, tag(binary.BigEndian.Uint32(data)))
		}
		updated += later
		entries = append(entries, entry{b.before() + offset, updated, tags[first:]})
	}
	return entries, true
}

// stored reads a block from the index. Its revision is zero if there is none, and
// ok is false then, or if it is of another format.
func (x *Index) stored(ctx context.Context, b block) (entries []entry, revision uint64, ok bool, err error) {
	msg, err := x.store.GetLastMsgForSubject(ctx, x.subject(blocks, b.String()))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, 0, false, nil
	}
	if err != nil {
		return nil, 0, false, fmt.Errorf("read the list's index: %w", err)
	}
	entries, ok = b.decode(msg.Data)
	return entries, msg.Sequence, ok, nil
}

func (x *Index) put(ctx context.Context, b block, entries []entry, revision uint64) error {
	_, err := x.js.Publish(ctx, x.subject(blocks, b.String()), b.encode(entries), jetstream.WithExpectLastSequencePerSubject(revision))
	return err
}

// sealedBlock gives a block that has been sealed. One that is missing is made again.
func (x *Index) sealedBlock(ctx context.Context, b block) ([]entry, error) {
	if entries, ok := x.cache.GetIfPresent(b); ok {
		return entries, nil
	}
	entries, revision, ok, err := x.stored(ctx, b)
	if !ok {
		x.warn(err)
		s, err := x.scan(ctx, newScan(b), b.last())
		if entries = s.latest(); err != nil || s.upTo < b.last() {
			return entries, err
		}
		if err := x.put(ctx, b, entries, revision); !wire.IsConflict(err) {
			x.warn(err)
		}
	}
	x.cache.Set(b, entries)
	return entries, nil
}

// drop takes entries out of a stored block, and returns what is left. Since that is
// the only change that a block sees, a copy that is out of date lacks nothing.
func (x *Index) drop(ctx context.Context, b block, gone func(sequence uint64) bool) (entries []entry, ok bool, err error) {
	x.cache.Invalidate(b)
	for range 5 {
		var revision uint64
		if entries, revision, ok, err = x.stored(ctx, b); !ok {
			break
		}
		had := len(entries)
		if entries = slices.DeleteFunc(entries, func(e entry) bool { return gone(e.sequence) }); len(entries) == had {
			break
		}
		if err = x.put(ctx, b, entries, revision); !wire.IsConflict(err) {
			break
		}
	}
	return entries, ok, err
}

// prune drops the entries whose records the trace no longer has.
func (x *Index) prune(ctx context.Context, b block) (entries []entry, ok bool, err error) {
	s, err := x.scan(ctx, newScan(b), b.last())
	if err != nil {
		return nil, false, err
	}
	present := map[uint64]bool{}
	for _, e := range s.latest() {
		present[e.sequence] = true
	}
	if s.upTo < b.last() { // no later record shows that the scan was whole, so the leader must
		if _, err := x.trace.GetMsg(ctx, s.upTo+1, jetstream.WithGetMsgSubject(">")); !errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, false, cmp.Or(err, errors.New("the trace's headers were read only in part"))
		}
	}
	return x.drop(ctx, b, func(sequence uint64) bool { return !present[sequence] })
}
