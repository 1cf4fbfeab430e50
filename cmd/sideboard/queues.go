package main

import (
	"fmt"
	"slices"

	"github.com/sideboard/sideboard/backend/intake/queue"
)

// queueFlags are for the commands that run a backend.
type queueFlags struct {
	Kafka []string `sep:"none" placeholder:"URL" help:"Score the events of a Kafka topic: kafka[+tls]://[user:password@]host:9092/TOPIC. May repeat."`
	NATS  []string `name:"nats" sep:"none" placeholder:"URL" help:"Score the events of a NATS JetStream stream: nats[+tls]://[user:password@]host:4222/STREAM. May repeat."`
}

func (f *queueFlags) queues() ([]queue.Queue, error) {
	queues, err := appendQueues(nil, "--kafka", f.Kafka, queue.ParseKafka)
	if err != nil {
		return nil, err
	}
	return appendQueues(queues, "--nats", f.NATS, queue.ParseNATS)
}

func appendQueues[Q queue.Queue](queues []queue.Queue, flag string, urls []string, parse func(string) (Q, error)) ([]queue.Queue, error) {
	for _, url := range each(urls) {
		q, err := parse(url)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		if slices.ContainsFunc(queues, func(other queue.Queue) bool { return other.Name() == q.Name() && other.Group() == q.Group() }) {
			return nil, fmt.Errorf("%s: two URLs name %s with the group %s; give one another ?group=", flag, q.Name(), q.Group())
		}
		queues = append(queues, q)
	}
	return queues, nil
}
