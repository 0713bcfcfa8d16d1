// Package lockstep lets the simulator decide when this process runs, and what time it is.
//
// It needs the standard library as settle builds it, which has one thread and a virtual clock.
package lockstep

import (
	"fmt"
	"net/http"
	"os"
	"runtime"
	"syscall"
)

// hooks are what settle adds to the runtime. See src/driver/go/overlay/runtime.go.
var hooks, builtBySettle = any(new(runtime.Frames)).(interface {
	SettleIdle() (nextTimer int64)
	SettleAdvance(to int64)
	SettleSeed(seed uint64)
	SettleTag() *uint32
	SettleCapture(onWrite func([]byte), outbox *[]byte, fd int)
})

// toSimulator holds the original standard input and output, which a collection would close.
var toSimulator [2]*os.File

const millisecond = 1_000_000

// Serve calls run once in each life of the controller, and never returns.
func Serve(run func(apiServer http.RoundTripper) error) {
	if !builtBySettle {
		fmt.Fprintln(os.Stderr, `This program runs only in a simulation. Name its folder in a scenario, as in Go("./cmd/sim").`)
		os.Exit(2)
	}
	toSimulator = [2]*os.File{os.Stdin, os.Stdout}
	os.Stdin, os.Stdout = nil, os.Stderr
	trustAuthority()
	hooks.SettleIdle()
	awaitLife()

	send(frame{kind: kindHello, number: version})
	flush()
	start := receive()
	hooks.SettleSeed(start.number)
	gateway.hosts = start.fields
	hooks.SettleCapture(log, &outbox.frames, wireFd)
	interceptNetwork()
	go func() {
		if err := run(transport{}); err != nil {
			send(frame{kind: kindExited, fields: text(err.Error())})
		}
	}()
	for {
		switch f := receive(); f.kind {
		case kindRun:
			work(int64(f.number), int64(f.id))
		case kindQuit:
			syscall.Exit(0)
		case kindReview:
			go review(f)
		case kindStandIn:
			go standIn(f)
		default:
			deliver(f)
		}
	}
}

// work lets the goroutines run to the end of the millisecond start. For as long as they have nothing
// to say, it goes on to the timers of the next ahead milliseconds.
func work(start, ahead int64) {
	now := start
	hooks.SettleAdvance(now * millisecond)
	for {
		timer := hooks.SettleIdle()
		due := timer / millisecond
		if timer == 0 || due > start+ahead || due > now && outbox.used {
			send(frame{kind: kindIdle, number: uint64(due)})
			flush()
			return
		}
		if due > now {
			// It waits in the outbox, so that it is sent even if the process dies.
			outbox.frames = frame{kind: kindClock, number: uint64(due)}.appendTo(outbox.frames[:0])
			now = due
		}
		hooks.SettleAdvance(timer)
	}
}

func log(written []byte) {
	send(frame{kind: kindLog, id: currentReconcile(), fields: [][]byte{written}})
}
