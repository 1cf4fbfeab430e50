//go:build !linux || !(amd64 || arm64)

package api

import "net"

func direct(conn net.Conn) net.Conn { return conn }
