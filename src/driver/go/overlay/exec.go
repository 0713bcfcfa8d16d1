package exec

import (
	"os"
	"syscall"
)

// settleAwait parks this goroutine until the process has ended. Waiting in the kernel would hold
// the only thread, and with it the goroutines that copy the process's input and output.
func settleAwait(process *os.Process) {
	const pidfdOpen = 434
	fd, _, errno := syscall.Syscall(pidfdOpen, uintptr(process.Pid), syscall.O_NONBLOCK, 0)
	if errno != 0 {
		return
	}
	handle := os.NewFile(fd, "process")
	defer handle.Close()
	if conn, err := handle.SyscallConn(); err == nil {
		asked := 0
		_ = conn.Read(func(uintptr) bool { asked++; return asked > 1 })
	}
}
