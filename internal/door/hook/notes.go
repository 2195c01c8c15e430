package hook

import (
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

// WriteState replaces one of the hook's own files.
func WriteState(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, 0o600, content)
}

const (
	toldNote        agent.NoteKind = "told"         // a lesson's id
	stoppedNote     agent.NoteKind = "stopped"      // a lesson's id, or the hash of a call
	briefingNote    agent.NoteKind = "briefing"     // a recall's id
	briefingDueNote agent.NoteKind = "briefing-due" // nothing
	compactionNote  agent.NoteKind = "compaction"   // its number
	capturedNote    agent.NoteKind = "captured"     // the hash of a turn as it was handed in
	secretNote      agent.NoteKind = "secret"       // its fingerprint
)
