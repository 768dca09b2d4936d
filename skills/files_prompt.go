package skills

import (
	"fmt"
	"os"

	"github.com/skillbus/skillbus/internal/document"
)

// MaxPromptBytes bounds the file that run.prompt names.
const MaxPromptBytes = 1 << 20

// ReadPrompt reads a file of instructions, in any encoding that a manifest may have.
func ReadPrompt(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxPromptBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, MaxPromptBytes>>20)
	}
	text, err := document.ReadText(path)
	return string(text), err
}
