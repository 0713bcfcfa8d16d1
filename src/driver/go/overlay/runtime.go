package runtime

import "unsafe"

// settleEpoch is when every run begins: 2025-01-01T00:00:00Z.
const settleEpoch = 1_735_689_600 * 1_000_000_000

var settle struct {
	waiter    guintptr
	nextTimer int64

	// Streams of their own, so that one more map does not change every later choice.
	selects, draws uint64

	// How many goroutines were waiting for other programs when patience last ran out.
	abandoned uint32

	onWrite  func([]byte)
	outbox   *[]byte
	outboxFd uintptr
}

// The methods of Frames below are found by a type assertion, so that their caller also compiles
// against a standard library that lacks them.

// SettleIdle waits until no other goroutine can run. It returns the time of the next timer, or 0.
func (*Frames) SettleIdle() int64 {
	settle.waiter.set(getg())
	gopark(nil, nil, waitReasonSleep, traceBlockSleep, 1)
	return settle.nextTimer
}

// SettleAdvance moves the clock forward to the given Unix nanosecond.
func (*Frames) SettleAdvance(to int64) {
	faketime = max(faketime, to)
}

// SettleSeed seeds all that is drawn from now on.
func (*Frames) SettleSeed(seed uint64) {
	mp := getg().m
	mp.chacha8.Init64([4]uint64{seed})
	mp.cheaprand64, settle.selects, settle.draws = rand(), rand(), rand()
}

// SettleTag returns the calling goroutine's tag.
func (*Frames) SettleTag() *uint32 {
	return &getg().settleTag
}

// SettleCapture hands onWrite all that goes to standard output and error. What is in outbox when
// the process dies is written to fd.
func (*Frames) SettleCapture(onWrite func([]byte), outbox *[]byte, fd int) {
	settle.onWrite, settle.outbox, settle.outboxFd = onWrite, outbox, uintptr(fd)
}

// SettleWrite reports whether a write to fd was captured.
func SettleWrite(fd int, data []byte) bool {
	if settle.onWrite == nil || fd != 1 && fd != 2 {
		return false
	}
	// The copy keeps the callers' buffers from escaping to the heap.
	settle.onWrite(append([]byte(nil), data...))
	return true
}

func settleFlush() {
	if settle.outbox == nil {
		return
	}
	for rest := *settle.outbox; len(rest) > 0; {
		n := write1(settle.outboxFd, unsafe.Pointer(&rest[0]), int32(len(rest)))
		if n <= 0 {
			break
		}
		rest = rest[n:]
	}
	(*slice)(unsafe.Pointer(settle.outbox)).len = 0
}

// settleAwaitPrograms holds the clock while a goroutine waits for another program, and reports
// whether one can go on. A program that stays silent is taken to run beside the controller.
func settleAwaitPrograms() bool {
	const patience = 5e9
	waiting := netpollWaiters.Load()
	if waiting > settle.abandoned {
		for end := nanotime1() + patience; nanotime1() < end; {
			if ready, delta := netpoll(1e8); !ready.empty() {
				injectglist(&ready)
				netpollAdjustWaiters(delta)
				return true
			}
		}
	}
	settle.abandoned = waiting
	return false
}

func settleBeforeIdle(nextTimer int64) (*g, bool) {
	if settleAwaitPrograms() {
		return nil, true
	}
	waiter := settle.waiter.ptr()
	if waiter == nil && nextTimer != 0 {
		// A sleep during start-up, when nobody keeps the clock yet.
		faketime = max(faketime, nextTimer)
		return nil, true
	}
	settle.waiter, settle.nextTimer = 0, nextTimer
	return waiter, false
}

// settleNow takes a nanosecond, because programs name things after the time.
func settleNow() (sec int64, nsec int32, mono int64) {
	faketime++
	return faketime / 1e9, int32(faketime % 1e9), faketime
}

//go:linkname settleRandom
func settleRandom() uint64 {
	return settleDraw(&settle.draws)
}

// settleDraw is SplitMix64.
func settleDraw(state *uint64) uint64 {
	*state += 0x9e3779b97f4a7c15
	x := *state
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
