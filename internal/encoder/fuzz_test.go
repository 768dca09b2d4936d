package encoder

import (
	"encoding/binary"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/skillbus/skillbus/internal/fuzztest"
)

func FuzzSafetensors(f *testing.F) {
	const header = `{"__metadata__":{"a":"b"},"w":{"dtype":"F32","shape":[2,1],"data_offsets":[1,9]}}`
	f.Add(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+"012345678"...))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.Quick(t)
		file := &tensorFile{mapped: data}
		if len(data) < 8 || file.readHeader() != nil {
			return
		}
		for name, tensor := range file.tensors {
			values, err := file.floats(name, 2, 1)
			if err == nil && (len(values) != 2 || tensor.Type != "F32" || file.base+tensor.Offsets[1] > int64(len(data))) {
				t.Errorf("%+v gives %v", tensor, values)
			}
		}
	})
}

func FuzzCharMap(f *testing.F) {
	// The trie leads from a to the replacement é.
	var table []byte
	for _, unit := range []uint32{12, ('a' ^ 1) << 10, 3<<10 | 1<<8 | 'a', 1 << 31} {
		table = binary.LittleEndian.AppendUint32(table, unit)
	}
	f.Add(append(table, "é\x00"...), "ab a\u0301字")
	f.Fuzz(func(t *testing.T, data []byte, text string) {
		fuzztest.Quick(t)
		if m, err := parseCharMap(data); err == nil {
			if got := m.normalize(text); !utf8.ValidString(got) || len(got) > maxReplacement*len(text) {
				t.Errorf("%q becomes %q", text, got)
			}
		}
	})
}

// Damage in the vector cache costs only the vectors that it hits.
func FuzzCacheDamage(f *testing.F) {
	f.Add(appendRecord(nil, textHash{}, []float32{1, 2})[:50])
	f.Add([]byte(recordMark + "\xff\x7f\x00\x00" + recordMark))
	f.Fuzz(func(t *testing.T, damage []byte) {
		fuzztest.Quick(t)
		dir := t.TempDir()
		writer := openCache(t, dir, "id")
		must(t, writer.Put([]string{"before"}, [][]float32{{1}}))
		_, err := writer.file.Write(damage)
		must(t, err)
		must(t, writer.Put([]string{"after"}, [][]float32{{2}}))
		reader := openCache(t, dir, "id")
		before, _ := reader.Get("before")
		if after, _ := reader.Get("after"); !slices.Equal(append(before, after...), []float32{1, 2}) {
			t.Errorf("the vectors are %v and %v", before, after)
		}
	})
}
