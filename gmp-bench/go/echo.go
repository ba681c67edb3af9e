package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
)

// These have the values of their namesakes in ../src/workloads.
const (
	connections  = 64
	messageBytes = 64
	bufferBytes  = 1024
)

func echo(size int) metrics {
	each := (size + connections - 1) / connections
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	defer listener.Close()
	clients := make([]net.Conn, connections)
	echoed := make(chan int, connections)
	for index := range clients {
		clients[index] = must(net.Dial("tcp4", listener.Addr().String()))
		server := must(listener.Accept())
		go func() { echoed <- serve(server) }()
	}

	watch := startStopwatch()
	trips := sumInParallel(make([]int, connections), func(index int) int {
		return ask(clients[index], index*each, each)
	})
	result := watch.perOp(trips)

	check(trips, each*connections)
	for range connections {
		check(<-echoed, each*messageBytes)
	}
	return result
}

func serve(stream net.Conn) (echoed int) {
	defer stream.Close()
	buffer := make([]byte, bufferBytes)
	for {
		length, err := stream.Read(buffer)
		if err == io.EOF {
			return echoed
		}
		echoed += must(stream.Write(buffer[:must(length, err)]))
	}
}

func ask(stream net.Conn, first, trips int) (intact int) {
	defer stream.Close()
	message, buffer := bytes.Repeat([]byte{'.'}, messageBytes), make([]byte, bufferBytes)
	for number := first; number < first+trips; number++ {
		binary.LittleEndian.PutUint64(message, uint64(number))
		must(stream.Write(message))
		filled := must(io.ReadAtLeast(stream, buffer, messageBytes))
		if bytes.Equal(buffer[:filled], message) {
			intact++
		}
	}
	return intact
}
