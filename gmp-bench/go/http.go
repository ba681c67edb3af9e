package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"
)

// These have the values of their namesakes in ../src/http.rs.
const (
	greeting     = "Hello, World!"
	blockingPath = "/block"
	block        = 50 * time.Millisecond
)

// sleepUndeclared goes back to sleep for the rest whenever the preemption signal interrupts it.
func sleepUndeclared(length time.Duration) {
	for end := time.Now().Add(length); length > 0; length = time.Until(end) {
		rawSleep(length)
	}
}

// serveHTTP prints its port, and serves there until the standard input ends.
func serveHTTP(sleep func(time.Duration)) {
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	body := []byte(greeting)
	go http.Serve(listener, http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if request.URL.Path == blockingPath {
			sleep(block)
		}
		// hyper sends no content type either. Go would otherwise work one out from the body.
		reply.Header()["Content-Type"] = nil
		reply.Write(body)
	}))
	fmt.Println("port", listener.Addr().(*net.TCPAddr).Port)
	must(io.Copy(io.Discard, os.Stdin))
}
