package lockstep

import (
	"regexp"
	"runtime"
	"time"
)

// patience is the virtual time between two looks at a reconcile that has not ended.
const patience = 5 * time.Minute

// blockedWorker matches the stack of a reconcile that waits for something other than time. A receive
// or a select may be waiting for a timer.
const blockedWorker = `goroutine \d+ \[(sync\.(RW)?Mutex|chan send|select \(no cases|chan receive \(nil).*` +
	`(\n.+)*\n.*\.reconcileHandler\(.*`

// watchForDeadlock reports a reconcile that is found blocked in the same place twice running,
// unless the timer is stopped first.
func watchForDeadlock() *time.Timer {
	var timer *time.Timer
	var before string
	timer = time.AfterFunc(patience, func() {
		stacks := make([]byte, 4<<20)
		stack := string(regexp.MustCompile(blockedWorker).Find(stacks[:runtime.Stack(stacks, true)]))
		// A collection adds to the first line how long the wait has been.
		place := regexp.MustCompile(`, \d+ minutes`).ReplaceAllString(stack, "")
		if stack != "" && place == before {
			send(frame{kind: kindHung, fields: text(place)})
		}
		before = place
		timer.Reset(patience)
	})
	return timer
}
