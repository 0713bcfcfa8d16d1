// Package settletest runs scenarios from go test. It needs settle on PATH.
package settletest

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Run makes a subtest of each test of `settle test folder`. That runs in the module's root, to
// which folder is relative, and where snapshots/ and findings/ are.
func Run(t *testing.T, folder string) {
	t.Helper()
	root := filepath.Dir(strings.TrimSpace(output(t, ".", "go", "env", "GOMOD")))
	// Go reuses a test's result until a file or folder that the test itself opened changes.
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return nil
	})
	for _, line := range strings.Split(output(t, root, "settle", "test", "--list", "--", folder), "\n") {
		if name, ok := strings.CutSuffix(line, ": test"); ok {
			t.Run(strings.ReplaceAll(name, "::", "/"), func(t *testing.T) {
				output(t, root, "settle", "test", "--exact="+name, "--", folder)
			})
		}
	}
}

// output ends the test if the program fails.
func output(t *testing.T, folder, program string, arguments ...string) string {
	t.Helper()
	command := exec.Command(program, arguments...)
	command.Dir = folder
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", program, err, printed, &complaints)
	}
	return string(printed)
}
