package queue

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

var topicName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,249}$`)

// Kafka is one or more topics of a Kafka cluster.
type Kafka struct {
	address address
	topics  []string
	sasl    []sasl.Mechanism
}

// ParseKafka reads kafka[+tls]://[user:password@]host:port,…/TOPIC,…?options. It connects to nothing.
func ParseKafka(raw string) (*Kafka, error) {
	a, err := parseAddress(raw, "kafka", "TOPIC", "sasl")
	if err != nil {
		return nil, err
	}
	k := &Kafka{address: a, topics: strings.Split(a.path, ",")}
	for _, topic := range k.topics {
		if !topicName.MatchString(topic) {
			return nil, fmt.Errorf("topic %q must be 1-249 of A-Z a-z 0-9 _ . -", topic)
		}
	}
	if a.user != nil || a.query.Has("sasl") {
		mechanism, err := saslMechanism(a)
		if err != nil {
			return nil, err
		}
		k.sasl = []sasl.Mechanism{mechanism}
	}
	return k, kgo.ValidateOpts(k.options(a.group)...)
}

func saslMechanism(a address) (sasl.Mechanism, error) {
	password, ok := a.user.Password()
	if !ok {
		return nil, errors.New("SASL needs user:password@ before the host")
	}
	switch strings.ToLower(a.query.Get("sasl")) {
	case "plain":
		return plain.Auth{User: a.user.Username(), Pass: password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: a.user.Username(), Pass: password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: a.user.Username(), Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, errors.New("a user needs sasl=plain, sasl=scram-sha-256 or sasl=scram-sha-512")
}

// Name implements Queue.
func (k *Kafka) Name() string { return "kafka/" + k.address.path }

// Group implements Queue.
func (k *Kafka) Group() string { return k.address.group }

// options does not hold rebalances back while a batch is stored: a batch that two members both
// store counts once, and a member that waits out an SQL outage keeps its place in the group.
func (k *Kafka) options(group string) []kgo.Opt {
	start := kgo.NewOffset().AtStart()
	if !k.address.since.IsZero() {
		start = kgo.NewOffset().AfterMilli(k.address.since.UnixMilli())
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(k.address.hosts...),
		kgo.ClientID("sideboard"),
		kgo.SASL(k.sasl...),
		kgo.ConsumerGroup(group),
		kgo.ConsumeTopics(k.topics...),
		kgo.ConsumeStartOffset(start),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), // an aborted transaction's gift was never paid for
		kgo.KeepControlRecords(),                     // so that the offset passes a transaction's marker, and lag reaches 0
		kgo.FetchMaxBytes(8 << 20),
		kgo.FetchMaxWait(time.Second),
		kgo.AutoCommitMarks(),
		kgo.AutoCommitInterval(time.Second),
		kgo.SessionTimeout(takeover),
		kgo.HeartbeatInterval(time.Second),
	}
	if k.address.tls != nil {
		options = append(options, kgo.DialTLSConfig(k.address.tls))
	}
	return options
}

// Join implements Queue.
func (k *Kafka) Join(ctx context.Context, group string) (Member, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	client, err := kgo.NewClient(append(k.options(group), kgo.WithContext(life))...)
	if err != nil {
		stop()
		return nil, err
	}
	return &kafkaMember{queue: k, group: group, client: client, stop: stop}, nil
}

type kafkaMember struct {
	queue  *Kafka
	group  string
	client *kgo.Client
	stop   context.CancelFunc // abandons the client's requests
}

func (m *kafkaMember) Next(ctx context.Context) (Batch, error) {
	fetches := m.client.PollRecords(ctx, maxBatch)
	var lost error
	for _, failed := range fetches.Errors() {
		// After a truncation the client has already gone back to where the log now ends.
		if _, rewound := errors.AsType[*kgo.ErrDataLoss](failed.Err); !rewound {
			return Batch{}, failed.Err
		}
		lost = failed.Err
	}
	records := fetches.Records()
	messages := make([]Message, 0, len(records))
	for _, record := range records {
		if record.Attrs.IsControl() {
			continue
		}
		message := kafkaMessage(record)
		if tombstone := record.Value == nil && message.Attributes == nil; !tombstone {
			messages = append(messages, message)
		}
	}
	done := func(stored bool) {
		if stored {
			m.client.MarkCommitRecords(records...)
		}
	}
	return Batch{Messages: messages, Done: done, Lost: lost}, nil
}

func kafkaMessage(record *kgo.Record) Message {
	message := Message{
		Body:   record.Value,
		Time:   record.Timestamp,
		Origin: "kafka " + record.Topic + "/" + strconv.Itoa(int(record.Partition)) + "@" + strconv.FormatInt(record.Offset, 10),
	}
	for _, header := range record.Headers {
		message.readHeader("ce_", header.Key, string(header.Value))
	}
	return message
}

// Lag asks the cluster rather than the last fetch, so it keeps growing while nothing is fetched.
func (m *kafkaMember) Lag(ctx context.Context) (int64, error) {
	admin := kadm.NewClient(m.client)
	starts, err := admin.ListOffsetsAfterMilli(ctx, max(0, m.queue.address.since.UnixMilli()), m.queue.topics...)
	if err = errors.Join(err, starts.Error()); err != nil {
		return 0, err
	}
	commits, err := admin.FetchOffsets(ctx, m.group)
	if err = errors.Join(err, commits.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return 0, err
	}
	ends, err := admin.ListCommittedOffsets(ctx, m.queue.topics...)
	if err = errors.Join(err, ends.Error()); err != nil {
		return 0, err
	}
	var lag int64
	ends.Each(func(end kadm.ListedOffset) {
		start, _ := starts.Lookup(end.Topic, end.Partition)
		next := start.Offset
		if commit, ok := commits.Lookup(end.Topic, end.Partition); ok && commit.At >= 0 {
			next = commit.At
		}
		lag += max(0, end.Offset-next)
	})
	return lag, nil
}

func (m *kafkaMember) Leave() {
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	// Leaving commits the marked offsets. If it fails, their messages come again and are duplicates.
	_ = m.client.LeaveGroupContext(ctx)
	m.stop()
	m.client.Close()
}
