// Command subjects holds small controllers for the tests, one for each variant.
//
// Each gives every ConfigMap in the default namespace a Secret of the same name.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"

	"kube-settle/settle"
)

// A chore runs before each Secret is made, and returns what to put in it.
type chore func() (map[string]string, error)

var chores = map[string]chore{
	"elected":            surroundings,
	"deadlock":           lockTwice,
	"slow":               dawdle,
	"spin":               spin,
	"panic":              writeToNilMap,
	"panic in goroutine": func() (map[string]string, error) { go writeToNilMap(); return nil, nil },
	"exit":               exit,
	"dial":               dial,
	"look up":            lookUp,
	"programs":           runPrograms,
}

// starts would pass 1 if a global outlived a crash.
var starts int

func main() {
	if settle.Variant() == "early exit" {
		fmt.Fprintln(os.Stderr, "no licence key")
		os.Exit(3)
	}
	settle.Main(func(ctx context.Context, config *rest.Config) error {
		starts++
		switch settle.Variant() {
		case "client-go":
			return runInformer(ctx, config)
		case "own config":
			return runInformer(ctx, ctrl.GetConfigOrDie())
		case "error":
			return errors.New("cannot find my settings")
		}
		return runManager(ctx, config, chores[settle.Variant()])
	})
}

func surroundings() (map[string]string, error) {
	// The finalizers that this sets off must not close anything of the simulator's.
	runtime.GC()
	time.Sleep(time.Second)
	probe, err := http.Get("http://localhost" + probeAddress + "/healthz")
	if err != nil {
		return nil, err
	}
	defer probe.Body.Close()
	files, _ := filepath.Glob(filepath.Join(os.Getenv("HOME"), "*"))
	return map[string]string{
		"seen": fmt.Sprintf("%s %v key=%s", os.Getenv("POD"), os.Args[1:], os.Getenv("CLOUD_KEY")),
		"self": fmt.Sprintf("starts=%d files=%d probe=%d", starts, len(files), probe.StatusCode),
		"year": strconv.Itoa(time.Now().Year()),
	}, os.WriteFile(filepath.Join(os.Getenv("HOME"), "state"), nil, 0o600)
}

// runPrograms pipes more through a slow program than a pipe holds, and leaves another one running.
func runPrograms() (map[string]string, error) {
	slow := exec.Command("sh", "-c", "sleep 0.3; cat")
	slow.Stdin = strings.NewReader(strings.Repeat("x", 200_000))
	echo, err := slow.Output()
	if err != nil {
		return nil, err
	}
	daemon := exec.Command("sleep", "60")
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := daemon.Start(); err != nil {
		return nil, err
	}
	id := strconv.Itoa(daemon.Process.Pid)
	return map[string]string{"size": strconv.Itoa(len(echo))}, os.WriteFile(os.Getenv("DAEMON"), []byte(id), 0o600)
}

func spin() (map[string]string, error) {
	for starts > 0 {
	}
	return nil, nil
}

func lockTwice() (map[string]string, error) {
	var lock sync.Mutex
	lock.Lock()
	lock.Lock()
	return nil, nil
}

func dawdle() (map[string]string, error) {
	<-time.After(30 * time.Minute)
	return nil, nil
}

func writeToNilMap() (data map[string]string, _ error) {
	data["key"] = "value"
	return data, nil
}

func exit() (map[string]string, error) {
	fmt.Println("giving up")
	os.Exit(7)
	return nil, nil
}

func dial() (map[string]string, error) {
	client := http.Client{Transport: &http.Transport{}}
	_, err := client.Get("http://" + os.Getenv("TARGET"))
	return nil, err
}

func lookUp() (map[string]string, error) {
	_, err := net.LookupHost("database.invalid")
	return nil, err
}
