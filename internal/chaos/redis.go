package main

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/sideboard/sideboard/internal/testrig"
)

// The Redis topologies.
const (
	single   = "single"
	sentinel = "sentinel"
	cluster  = "cluster"
)

// redisServers is a Redis deployment.
type redisServers struct {
	url   string
	nodes []*testrig.RedisServer
}

func startRedis(t testrig.TB, topology string) *redisServers {
	server := testrig.Redis(t)
	return &redisServers{server.URL, []*testrig.RedisServer{server}}
}

// newLink returns nil for several servers, which tell their clients each other's addresses.
func (r *redisServers) newLink(t testrig.TB) *link {
	if len(r.nodes) > 1 {
		return nil
	}
	return newLink(t, r.nodes[0].Addr)
}

func (r *redisServers) through(l *link) string {
	if l == nil {
		return r.url
	}
	return "redis://" + l.addr
}

func (r *redisServers) each(act func(*testrig.RedisServer)) {
	for _, node := range r.nodes {
		act(node)
	}
}

// command runs on every server that is not a replica, and returns the replies.
func (t *trial) command(args ...any) (replies []*redis.Cmd) {
	ctx := context.Background()
	t.redis.each(func(node *testrig.RedisServer) {
		client := redis.NewClient(&redis.Options{Addr: node.Addr, Protocol: 2})
		defer client.Close()
		reply := client.Do(ctx, args...)
		if err := reply.Err(); err != nil && !redis.HasErrorPrefix(err, "READONLY") && !redis.HasErrorPrefix(err, "MOVED") {
			t.t.Fatalf("%v: %v", args, err)
		}
		replies = append(replies, reply)
	})
	return replies
}
