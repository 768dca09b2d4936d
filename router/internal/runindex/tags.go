package runindex

import (
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/skillbus/skillbus/bus"
	"github.com/skillbus/skillbus/internal/wire"
	"github.com/skillbus/skillbus/router/machine"
	"github.com/skillbus/skillbus/skills"
)

const (
	// tagsHeader has a short name since every record stores it. Its value is the
	// format, the run's time in milliseconds as 7 digits of base 64, and its tags,
	// each as its kind and 4 such digits.
	tagsHeader = "Idx"
	tagsFormat = "1"

	timeDigits, hashDigits = 7, 4
	digits                 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

	// runningSkills is how many skills the record of a running run names.
	runningSkills = 3
)

// A tag is a fact about a run: its kind in the high byte, and a hash of its text.
type tag uint32

const (
	ofCaller       = 'o'
	ofStatus       = 't'
	ofUser         = 'u'
	ofConversation = 'c'
	ofSkill        = 's'
	ofQuestion     = 'q'
	// These two have the namespace of a step that waits, or has waited, for an approver.
	ofOpenWait   = 'w'
	ofClosedWait = 'd'
	// ofUnknown marks a record whose header could not be read, so any filter may fit it.
	ofUnknown = '?'
)

var moreSkills, unknown = tagOf(ofSkill, ""), tagOf(ofUnknown, "")

func tagOf(kind byte, text string) tag {
	h := fnv.New32a()
	h.Write([]byte(text))
	return tag(kind)<<24 | tag(h.Sum32()>>24^h.Sum32()&0xffffff)
}

func (t tag) kind() byte { return byte(t >> 24) }

// Header goes on the record that leads to a state.
func Header(s *machine.State) nats.Header {
	status := s.Status()
	value := appendDigits(append(make([]byte, 0, 64), tagsFormat...), uint64(s.Updated.UnixMilli()), timeDigits)
	for _, t := range tagsOf(s, status) {
		value = appendDigits(append(value, t.kind()), uint64(t), hashDigits)
	}
	return nats.Header{wire.StatusHeader: {string(status)}, tagsHeader: {string(value)}}
}

func tagsOf(s *machine.State, status bus.Status) []tag {
	tags := make([]tag, 0, 8)
	add := func(kind byte, text string) {
		if t := tagOf(kind, text); !slices.Contains(tags, t) {
			tags = append(tags, t)
		}
	}
	for i := range s.Steps {
		add(ofSkill, s.Steps[i].Pin.Skill)
	}
	if status == bus.Running && len(tags) > runningSkills {
		tags = append(tags[:0], moreSkills)
	}
	if user := s.Requested.Request.User; user != "" {
		add(ofUser, user)
	}
	if conversation := s.Requested.Request.Conversation; conversation != "" {
		add(ofConversation, conversation)
	}
	for i := range s.Waits {
		switch w := &s.Waits[i]; {
		case w.Kind != bus.Question && w.ClosedAt == 0:
			add(ofOpenWait, skills.Namespace(s.Step(w.Step).Pin.Skill))
		case w.Kind != bus.Question:
			add(ofClosedWait, skills.Namespace(s.Step(w.Step).Pin.Skill))
		case w.ClosedAt == 0:
			add(ofQuestion, "")
		}
	}
	return tags
}

func appendDigits(text []byte, n uint64, count int) []byte {
	for i := count - 1; i >= 0; i-- {
		text = append(text, digits[n>>(6*i)&63])
	}
	return text
}

func readDigits(text string) (n uint64) {
	for _, c := range []byte(text) {
		n = n<<6 | uint64(strings.IndexByte(digits, c)&63)
	}
	return n
}

// entryOf reads the headers of a record that the broker stored at a time.
func entryOf(sequence uint64, stored time.Time, caller string, header nats.Header) entry {
	value, known := strings.CutPrefix(header.Get(tagsHeader), tagsFormat)
	e := entry{sequence, stored.UnixMilli(), make([]tag, 0, 3+len(value)/(1+hashDigits))}
	e.tags = append(e.tags, tagOf(ofCaller, caller), tagOf(ofStatus, header.Get(wire.StatusHeader)))
	if !known || len(value) < timeDigits || (len(value)-timeDigits)%(1+hashDigits) != 0 {
		e.tags = append(e.tags, unknown)
		return e
	}
	e.updated = int64(readDigits(value[:timeDigits]))
	for value = value[timeDigits:]; value != ""; value = value[1+hashDigits:] {
		e.tags = append(e.tags, tag(value[0])<<24|tag(readDigits(value[1:1+hashDigits])))
	}
	return e
}
