package lockstep

import (
	"fmt"
	"runtime/debug"
	"sync"
)

var reconciles = struct {
	sync.Mutex
	begun uint32
	open  map[uint32]bool
	// failed holds the objects whose last reconcile returned an error.
	failed map[string]bool
}{open: map[uint32]bool{}, failed: map[string]bool{}}

// BeginReconcile is called by controller-runtime as settle builds it, which defers the result.
// See src/driver/go/overlay/controller.go.
var BeginReconcile func(controller string, request any) (end func(*error))

func init() {
	// Assigned here, because the linker drops an initial value that nothing seems to use.
	BeginReconcile = beginReconcile
}

func beginReconcile(controller string, request any) func(*error) {
	object := fmt.Sprint(controller, " ", request)
	reconciles.Lock()
	defer reconciles.Unlock()
	reconciles.begun++
	began := frame{kind: kindBegan, id: reconciles.begun, fields: text(object)}
	if reconciles.failed[object] {
		began.number = 1
	}
	send(began)
	reconciles.open[began.id] = true
	*hooks.SettleTag() = began.id
	watchdog := watchForDeadlock()
	return func(err *error) {
		watchdog.Stop()
		// The manager would log a panic and try again.
		if cause := recover(); cause != nil {
			send(frame{kind: kindPanicked, fields: text(fmt.Sprintf("panic: %v\n\n%s", cause, debug.Stack()))})
			*err = fmt.Errorf("panic: %v", cause)
		}
		endReconcile(began.id, object, *err)
	}
}

func endReconcile(id uint32, object string, err error) {
	reconciles.Lock()
	defer reconciles.Unlock()
	delete(reconciles.open, id)
	delete(reconciles.failed, object)
	if err != nil {
		reconciles.failed[object] = true
	}
	send(frame{kind: kindEnded, id: id})
}

// currentReconcile returns the reconcile that the goroutine runs or was started by, or 0.
func currentReconcile() uint32 {
	reconciles.Lock()
	defer reconciles.Unlock()
	if id := *hooks.SettleTag(); reconciles.open[id] {
		return id
	}
	return 0
}
