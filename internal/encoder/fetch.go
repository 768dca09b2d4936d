package encoder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A pinnedModel is one revision of a hub repository.
type pinnedModel struct {
	repo, revision string
	files          []pinnedFile
}

type pinnedFile struct {
	name   string
	size   int64
	sha256 string
	// gitID names the blob of a file that the hub keeps in git. The blob of a
	// large file is named by its SHA-256.
	gitID string
}

func (f pinnedFile) blob() string {
	if f.gitID != "" {
		return f.gitID
	}
	return f.sha256
}

var defaultModel = pinnedModel{
	repo:     "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
	revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
	files: []pinnedFile{
		{"config.json", 645, "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e", "c06d5b49495f044e6380e68a60538be17a6bd5d1"},
		{"modules.json", 229, "8f4b264b80206c830bebbdcae377e137925650a433b689343a63bdc9b3145460", "f7640f94e81bb7f4f04daf1668850b38763a13d9"},
		{"sentence_bert_config.json", 53, "70f4448f31320443fe3557cacea5abf2dcc4915dda8c80646bec9f3bb0aa5a1f", "5fd10429389515d3e5cccdeda08cae5fea1ae82e"},
		{"1_Pooling/config.json", 190, "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23", "d1514c3162bbe87b343f565fadc62e6c06f04f03"},
		{"tokenizer.json", 9081518, "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8", ""},
		{"model.safetensors", 470641600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b", ""},
	},
}

// Fetch returns the folder of the default model in the Hugging Face cache,
// downloading what is missing and checking it against pinned checksums. With
// everything cached it uses no network and reads no file. It waits for another
// process that is fetching the same file.
//
// progress may be nil. It is called from the calling goroutine with the bytes
// done and the total of the missing files, and never when everything is cached.
func Fetch(ctx context.Context, progress func(done, total int64)) (dir string, err error) {
	if dir, err = defaultModel.fetch(ctx, progress); err != nil {
		return "", fmt.Errorf("fetch %s: %w", defaultModel.repo, err)
	}
	return dir, nil
}

func (m pinnedModel) fetch(ctx context.Context, progress func(done, total int64)) (string, error) {
	h, err := hubFromEnv()
	if err != nil {
		return "", err
	}
	dir := m.snapshot(h)
	var missing []pinnedFile
	var done, total int64
	for _, f := range m.files {
		if !f.isAt(filepath.Join(dir, f.name)) {
			missing = append(missing, f)
			total += f.size
		}
	}
	if len(missing) > 0 && h.offline {
		return "", fmt.Errorf("%s is not in %s, and HF_HUB_OFFLINE forbids downloading it", missing[0].name, dir)
	}
	for _, f := range missing {
		report := func(n int64) {
			if progress != nil {
				progress(done+n, total)
			}
		}
		if err := m.install(ctx, h, f, filepath.Join(dir, f.name), report); err != nil {
			return "", fmt.Errorf("%s: %w", f.name, err)
		}
		report(f.size)
		done += f.size
	}
	return dir, nil
}

func (m pinnedModel) folder() string { return "models--" + strings.ReplaceAll(m.repo, "/", "--") }

// isAt trusts a file of the right size: only checked files are moved into place.
func (f pinnedFile) isAt(path string) bool {
	size, err := regularSize(path)
	return err == nil && size == f.size
}

// install puts one file in the snapshot, under the lock that huggingface_hub takes.
func (m pinnedModel) install(ctx context.Context, h hub, f pinnedFile, path string, report func(int64)) (err error) {
	blob := filepath.Join(h.cache, m.folder(), "blobs", f.blob())
	lock := flock.New(filepath.Join(h.cache, ".locks", m.folder(), f.blob()+".lock"), flock.SetPermissions(0o664))
	for _, p := range []string{path, blob, lock.Path()} {
		if err := os.MkdirAll(filepath.Dir(p), 0o755); err != nil {
			return err
		}
	}
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	if f.isAt(path) {
		return nil
	}
	if f.verify(blob) != nil {
		url := h.endpoint + "/" + m.repo + "/resolve/" + m.revision + "/" + f.name
		if err := h.download(ctx, url, f, blob, report); err != nil {
			return err
		}
	}
	if f.isAt(path) { // a link whose blob had gone
		return nil
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return err
	}
	if os.Symlink(target, path) != nil {
		// Windows allows links only in developer mode. huggingface_hub moves the blob too.
		return os.Rename(blob, path)
	}
	return nil
}
