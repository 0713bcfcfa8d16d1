package lockstep

import (
	"os"
	"syscall"
)

// awaitLife returns in one new copy of this process after another. The original stays here as their
// template, which saves each life the program's start-up.
//
// It allocates nothing between two copies, so that they are all alike down to their addresses.
func awaitLife() {
	report := make([]byte, 0, headSize)
	orphans := adoptOrphans()
	for {
		// The pipe's only writer will be the copy, so it closes when the copy dies.
		var alive [2]int
		must(syscall.Pipe2(alive[:], syscall.O_CLOEXEC))
		child, _, errno := syscall.RawSyscall(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0)
		if errno != 0 {
			panic(errno)
		}
		if child == 0 {
			must(syscall.Setpgid(0, 0))
			return
		}
		must(syscall.Close(alive[1]))
		status, dismissed := supervise(int(child), alive[0])
		must(syscall.Close(alive[0]))
		killAll(orphans)
		write(frame{kind: kindDied, number: uint64(status)}.appendTo(report))
		if dismissed {
			// The simulator may have been killed, and so be unable to do this.
			_ = os.RemoveAll(os.Getenv("SETTLE_SCRATCH"))
			os.Exit(0)
		}
	}
}

// supervise waits for the end of a life, and brings it about if the simulator lets go.
func supervise(child, alive int) (status syscall.WaitStatus, dismissed bool) {
	const lifeline = 1 << lifelineFd
	if dismissed = readable(lifeline|1<<alive, nil)&lifeline != 0; dismissed {
		// This makes it print its goroutines, in case that it hangs.
		_ = syscall.Kill(child, syscall.SIGQUIT)
		readable(1<<alive, &syscall.Timeval{Sec: 2})
	}
	// Its group goes with it.
	_ = syscall.Kill(-child, syscall.SIGKILL)
	for {
		if _, err := syscall.Wait4(child, &status, 0, nil); err != syscall.EINTR {
			return status, dismissed
		}
	}
}

// adoptOrphans makes this process the parent of whatever a life leaves behind, and opens the list
// of its children.
func adoptOrphans() int {
	const setChildSubreaper = 36
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
	list, _ := syscall.Open("/proc/thread-self/children", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	return list
}

// killAll ends the processes in the list, which their own children then join.
func killAll(list int) {
	for {
		var text [16]byte
		if size, _ := syscall.Pread(list, text[:], 0); size <= 0 {
			return
		}
		id := 0
		for at := 0; text[at] >= '0'; at++ {
			id = 10*id + int(text[at]-'0')
		}
		if syscall.Kill(id, syscall.SIGKILL) != nil {
			return
		}
		_, _ = syscall.Wait4(id, nil, 0, nil)
	}
}

// readable waits for some of a set of descriptors, given as bits, and returns those that are ready.
func readable(descriptors int64, timeout *syscall.Timeval) int64 {
	for {
		var set syscall.FdSet
		set.Bits[0] = descriptors
		if _, err := syscall.Select(64, &set, nil, nil, timeout); err != syscall.EINTR {
			must(err)
			return set.Bits[0]
		}
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
