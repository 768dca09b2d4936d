package skills_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skillbus/skillbus/skills"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ownCache has zips unpack in a new folder, and returns it.
func ownCache(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, dir)
	}
	return dir
}

// zipped is an entry that is stored as it is. size, if set, is what its header claims.
type zipped struct {
	name, text string
	mode       fs.FileMode
	size       uint64
}

func writeZip(t *testing.T, path string, entries ...zipped) {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, CRC32: crc32.ChecksumIEEE([]byte(e.text)), CompressedSize64: uint64(len(e.text)), UncompressedSize64: e.size}
		if e.size == 0 {
			header.UncompressedSize64 = uint64(len(e.text))
		}
		if e.mode != 0 {
			header.SetMode(e.mode)
		}
		must(must(w.CreateRaw(header)).Write([]byte(e.text)))
	}
	must(0, w.Close())
	files{path: data.String()}.write(t)
}

const (
	toolManifest = "{name: tool, description: d, run: {command: [./tool]}}"
	toolProgram  = "#!/bin/sh\n"
)

func createTools(t *testing.T) {
	ownCache(t)
	files{"My Tools/skill.yaml": toolManifest, "My Tools/tool": toolProgram, "My Tools/lib/shared.sh": "", "My Tools/rates.csv": "1"}.create(t)
	must(0, os.Chmod("My Tools/tool", 0o700))
}

func identity(s *skills.Skill) string { return fmt.Sprint(s.ID, s.Pack, s.Digest()) }

func TestAZipLoadsAsItsFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no executable bits")
	}
	createTools(t)
	want := identity(mustLoad(t, "My Tools")[0])
	must(skills.Pack("My Tools", "packed.bin"))
	writeZip(t, "mac.ZIP", zipped{name: "My Tools/"}, zipped{name: "My Tools/skill.yaml", text: toolManifest}, zipped{name: "My Tools/lib/shared.sh"},
		zipped{name: "My Tools/tool", text: toolProgram, mode: 0o4755}, zipped{name: "__MACOSX/My Tools/._skill.yaml", text: "\x00"},
		zipped{name: ".DS_Store"}, zipped{name: "My Tools/.venv/bin/python", text: "elsewhere", mode: fs.ModeSymlink})
	writeZip(t, "windows.zip", zipped{name: `My Tools\lib\`}, zipped{name: `My Tools\lib\shared.sh`},
		zipped{name: `My Tools\skill.yaml`, text: toolManifest}, zipped{name: `My Tools\tool`, text: toolProgram})
	writeZip(t, "My Tools.zip", zipped{name: "./"}, zipped{name: "./skill.yaml", text: toolManifest}, zipped{name: "lib/shared.sh"},
		zipped{name: "tool", text: toolProgram, mode: 0o755})
	for _, path := range []string{"packed.bin", "mac.ZIP", "windows.zip", "My Tools.zip"} {
		s := mustLoad(t, path)[0]
		equal(t, identity(s), want)
		equal(t, s.Source, filepath.Join(path, "skill.yaml:1"))
		equal(t, must(os.Stat(filepath.Join(s.Dir, "tool"))).Mode()&(fs.ModeSetuid|0o100), 0o100)
	}
}

func TestManyLoadOneZipAtOnce(t *testing.T) {
	createTools(t)
	want := must(skills.Pack("My Tools", "a.zip")).Skills[0]
	var loads sync.WaitGroup
	for range 8 {
		loads.Go(func() {
			if loaded, problems := skills.Load("a.zip"); len(problems) > 0 || identity(loaded[0]) != identity(want) {
				t.Error(ids(loaded), problems)
			}
		})
	}
	loads.Wait()
	equal(t, len(must(os.ReadDir(filepath.Join(must(os.UserCacheDir()), "skillbus", "packs")))), 1)
}

func TestARefusedZipLeavesNothing(t *testing.T) {
	cache := ownCache(t)
	files{}.create(t)
	var many []zipped
	for i := range skills.MaxZipEntries / 100 {
		many = append(many, zipped{name: fmt.Sprint(i, strings.Repeat("/d", 100))})
	}
	for _, c := range []struct {
		want    string
		entries []zipped
	}{
		{"outside", []zipped{{name: "../a"}}},
		{"outside", []zipped{{name: `p\..\..\a`}}},
		{"outside", []zipped{{name: filepath.ToSlash(filepath.Join(cache, "a"))}}},
		{"outside", []zipped{{name: "C:a"}}},
		{"control character", []zipped{{name: "a\nb"}}},
		{"not UTF-8", []zipped{{name: "caf\xe9"}}},
		{"is a link", []zipped{{name: "p/l", text: "..", mode: fs.ModeSymlink}, {name: "p/l/a"}}},
		{"twice", []zipped{{name: "p/a"}, {name: "p/./a"}}},
		{"twice", []zipped{{name: "p/a"}, {name: "p/a/b"}}},
		{"one name", []zipped{{name: "p/lib/a"}, {name: "p/LIB/b"}}},
		{"one name", []zipped{{name: "p/\u00e9"}, {name: "p/e\u0301"}}},
		{"512 MiB", []zipped{{name: "p/a", size: skills.MaxZipBytes}, {name: "p/b", size: 1}}},
		{"512 MiB", []zipped{{name: "p/a", size: 1<<64 - 1}}},
		{"size that its header gives", []zipped{{name: "p/a", text: "much longer", size: 2}}},
		{"100000 files and folders", many},
	} {
		writeZip(t, "bad.zip", append([]zipped{{name: "p/skill.yaml", text: toolManifest}}, c.entries...)...)
		loaded, problems := skills.Load("bad.zip")
		wantProblem(t, problems, c.want)
		equal(t, ids(loaded), "")
	}
	must(0, filepath.WalkDir(cache, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			t.Errorf("%s was written", path)
		}
		return err
	}))
}

func TestPackIsReproducible(t *testing.T) {
	createTools(t)
	first := must(skills.Pack("My Tools", "My Tools/first.zip"))
	equal(t, strings.Join(first.Files, " "), "lib/shared.sh rates.csv skill.yaml tool")

	files{"My Tools/.env": "KEY=1", "My Tools/env/pyvenv.cfg": "", "My Tools/env/site.py": "", "My Tools/lib/__pycache__/a.pyc": ""}.write(t)
	must(0, os.Chtimes("My Tools/rates.csv", time.Time{}, time.Unix(1e9, 0)))
	must(0, os.Chmod("My Tools/rates.csv", 0o666))
	t.Chdir("My Tools")
	for range 2 {
		second := must(skills.Pack(".", "second.zip"))
		equal(t, second.SHA256, first.SHA256)
		equal(t, strings.HasPrefix(strings.Join(second.LeftOut, " "), ".env env first.zip lib/__pycache__"), true)
	}
	equal(t, bytes.Equal(must(os.ReadFile("first.zip")), must(os.ReadFile("second.zip"))), true)
	equal(t, identity(mustLoad(t, "second.zip")[0]), identity(mustLoad(t, ".")[0]))
}

func TestPackRefuses(t *testing.T) {
	for want, more := range map[string]files{
		"description: is required": {"My Tools/b/skill.json": `{"name": "b"}`},
		"needs .env":               {"My Tools/.env": "", "My Tools/b.skill.yaml": "{name: b, description: d, run: {command: [ls]}, files: '*'}"},
		"needs ../out.py":          {"out.py": "", "My Tools/b.skill.yaml": "{name: b, description: d, run: {python: ../out.py}}"},
		"not an earlier pack":      {"out.zip": "mine"},
	} {
		createTools(t)
		more.write(t)
		_, err := skills.Pack("My Tools", "out.zip")
		wantError(t, err, want)
		left, _ := os.ReadFile("out.zip")
		equal(t, string(left), more["out.zip"])
	}
	createTools(t)
	files{"private.txt": ""}.write(t)
	if err := os.Symlink("../private.txt", "My Tools/notes.txt"); err != nil {
		t.Skip(err)
	}
	_, err := skills.Pack("My Tools", "out.zip")
	wantError(t, err, "notes.txt is a link")
}
