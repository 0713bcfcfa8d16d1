package lockstep

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"sync"
	"syscall"
)

// version changes whenever the frames do. The simulator's side is src/driver/go/wire.rs.
const version = 2

// The simulator gives the process one socket for frames, and one that it closes when it is done.
const (
	wireFd     = 0
	lifelineFd = 1
)

// The kinds of frame that the simulator sends.
const (
	kindStart = iota // number: the seed; fields: the hosts of the stand-ins
	kindRun          // number: the Unix millisecond; id: for how many more it may run in silence
	kindQuit
	kindReply // id: the call; number: the status; fields: the body, then header names and values
	kindOpen  // as kindReply, with the body to follow in chunks
	kindChunk
	kindEnd
	kindBreak
	kindReview  // id: the review; fields: as of kindRequest, with a whole URL
	kindStandIn // fields: its name, its state, and then as of kindReview
)

// The kinds of frame that it receives.
const (
	kindHello   = iota // number: the version
	kindIdle           // number: the Unix millisecond of the next timer, or 0
	kindClock          // number: the Unix millisecond that it ran on to
	kindDied           // number: the wait status
	kindRequest        // id: the call; number: the reconcile; fields: method, URI, body, headers
	kindClosed
	kindBegan // id: the reconcile; number: 1 if the last one of its object failed; fields: the object
	kindEnded
	kindLog // id: the reconcile
	kindPanicked
	kindExited
	kindEscaped
	kindHung // fields: the stack of a goroutine that is stuck
	kindCall // as kindRequest, with a whole URL
	kindListening
	kindReviewed // as kindReply
	kindStoodIn  // number: the status, or 0 with a cause; fields: the state, and then as of kindReply
)

// A frame is its kind, id, number and count of fields, and then each field behind its length.
type frame struct {
	kind   byte
	id     uint32
	number uint64
	fields [][]byte
}

const headSize = 1 + 4 + 8 + 4

var order = binary.LittleEndian

func (f frame) appendTo(out []byte) []byte {
	out = order.AppendUint64(order.AppendUint32(append(out, f.kind), f.id), f.number)
	out = order.AppendUint32(out, uint32(len(f.fields)))
	for _, field := range f.fields {
		out = append(order.AppendUint32(out, uint32(len(field))), field...)
	}
	return out
}

func text(s string) [][]byte {
	return [][]byte{[]byte(s)}
}

// outbox holds the frames that go out when the controller is next idle.
var outbox struct {
	sync.Mutex
	frames []byte
	// used tells whether anything was sent since it last was. The runtime may have emptied frames.
	used bool
}

func send(f frame) {
	outbox.Lock()
	defer outbox.Unlock()
	outbox.frames, outbox.used = f.appendTo(outbox.frames), true
}

func flush() {
	write(outbox.frames)
	outbox.frames, outbox.used = outbox.frames[:0], false
}

func write(data []byte) {
	for len(data) > 0 {
		n, err := syscall.Write(wireFd, data)
		if err == nil {
			data = data[n:]
		} else if err != syscall.EINTR {
			return
		}
	}
}

// wire blocks the process's only thread while it reads, and so stops the world.
type wire struct{}

func (wire) Read(data []byte) (int, error) {
	n, err := syscall.Read(wireFd, data)
	if err == syscall.EINTR {
		return 0, nil
	}
	if n <= 0 {
		os.Exit(0)
	}
	return n, nil
}

var inbox = bufio.NewReaderSize(wire{}, 32<<10)

func take(size int) []byte {
	data := make([]byte, size)
	_, _ = io.ReadFull(inbox, data)
	return data
}

func receive() frame {
	head := take(headSize)
	f := frame{head[0], order.Uint32(head[1:]), order.Uint64(head[5:]), make([][]byte, order.Uint32(head[13:]))}
	for i := range f.fields {
		f.fields[i] = take(int(order.Uint32(take(4))))
	}
	return f
}
