package lockstep

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sort"
	"strconv"
	"sync"
	"syscall"
)

// transport hands requests to the simulator.
type transport struct{}

// A call is a request in flight, and then the body of its reply.
type call struct {
	id  uint32
	ctx context.Context
	// news is signalled after each change to the fields below, which the lock of calls guards.
	news   chan struct{}
	head   *frame
	unread bytes.Buffer
	// end is what reading gives once nothing is unread.
	end error
}

var calls = struct {
	sync.Mutex
	made uint32
	open map[uint32]*call
}{open: map[uint32]*call{}}

func (transport) RoundTrip(request *http.Request) (*http.Response, error) {
	kind, target := byte(kindRequest), request.URL.RequestURI()
	if request.URL.Hostname() != APIServer {
		kind, target = kindCall, request.URL.Scheme+"://"+request.URL.Host+target
	}
	fields, err := requestFields(request, target)
	if err != nil {
		return nil, err
	}
	calls.Lock()
	defer calls.Unlock()
	calls.made++
	c := &call{id: calls.made, ctx: request.Context(), news: make(chan struct{}, 1)}
	calls.open[c.id] = c
	send(frame{kind, c.id, uint64(currentReconcile()), fields})
	for c.head == nil {
		if c.end != nil {
			return nil, c.end
		}
		c.await()
	}
	return c.response(request), nil
}

func requestFields(request *http.Request, target string) ([][]byte, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	fields := [][]byte{[]byte(request.Method), []byte(target), body}
	return appendHeader(fields, request.Header), request.Context().Err()
}

func appendHeader(fields [][]byte, header http.Header) [][]byte {
	names := make([]string, 0, len(header))
	for name := range header {
		names = append(names, name)
	}
	sort.Strings(names)
	for _, name := range names {
		for _, value := range header[name] {
			fields = append(fields, []byte(name), []byte(value))
		}
	}
	return fields
}

func headerOf(pairs [][]byte) http.Header {
	header := http.Header{}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		header.Add(string(pairs[0]), string(pairs[1]))
	}
	return header
}

func (c *call) response(request *http.Request) *http.Response {
	code, header := int(c.head.number), headerOf(c.head.fields[1:])
	return &http.Response{
		Status: strconv.Itoa(code) + " " + http.StatusText(code), StatusCode: code,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: c, ContentLength: -1, Request: request,
	}
}

// await lets go of the lock until there is news, or the caller gives up.
func (c *call) await() {
	calls.Unlock()
	select {
	case <-c.news:
		calls.Lock()
	case <-c.ctx.Done():
		calls.Lock()
		c.abandon(c.ctx.Err())
	}
}

func (c *call) Read(data []byte) (int, error) {
	calls.Lock()
	defer calls.Unlock()
	for c.unread.Len() == 0 {
		if c.end != nil {
			return 0, c.end
		}
		c.await()
	}
	return c.unread.Read(data)
}

func (c *call) Close() error {
	calls.Lock()
	defer calls.Unlock()
	c.abandon(http.ErrBodyReadAfterClose)
	return nil
}

func (c *call) abandon(cause error) {
	if c.end == nil {
		c.finish(cause)
		send(frame{kind: kindClosed, id: c.id})
	}
}

func (c *call) finish(end error) {
	c.end = end
	delete(calls.open, c.id)
	c.signal()
}

func (c *call) signal() {
	select {
	case c.news <- struct{}{}:
	default:
	}
}

// deliver passes on what the simulator has for a call.
func deliver(f frame) {
	calls.Lock()
	defer calls.Unlock()
	c := calls.open[f.id]
	if c == nil {
		if f.kind == kindOpen {
			send(frame{kind: kindClosed, id: f.id})
		}
		return
	}
	switch f.kind {
	case kindReply:
		c.head, c.unread = &f, *bytes.NewBuffer(f.fields[0])
		c.finish(io.EOF)
	case kindOpen:
		c.head = &f
	case kindChunk:
		c.unread.Write(f.fields[0])
	case kindEnd:
		c.finish(io.EOF)
	case kindBreak:
		c.finish(syscall.ECONNRESET)
	}
	c.signal()
}
