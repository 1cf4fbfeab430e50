package cli

import (
	"net/url"
	"strconv"
)

// Address holds the flags that pick one of a board's sub-boards, as a read's query does.
type Address struct {
	Dimensions   map[string]string `name:"dim" short:"d" mapsep:"none" placeholder:"NAME=VALUE" help:"A dimension's value. Repeat for each."`
	Timestamp    string            `env:"-" placeholder:"TIME" help:"A time in the period, in Unix seconds or RFC 3339 (default: now)."`
	PeriodOffset int               `env:"-" placeholder:"N" help:"Periods after that one: --period-offset=-1 is the one before."`
	TypeID       string            `name:"type-id" placeholder:"ID" help:"The sub-board's type_id, in place of dimensions and time."`
}

// Query is the address as query parameters, without rank_id.
func (a *Address) Query() url.Values {
	query := url.Values{}
	for name, value := range a.Dimensions {
		query.Set(name, value)
	}
	if a.Timestamp != "" {
		query.Set("timestamp", a.Timestamp)
	}
	if a.PeriodOffset != 0 {
		query.Set("period_offset", strconv.Itoa(a.PeriodOffset))
	}
	if a.TypeID != "" {
		query.Set("type_id", a.TypeID)
	}
	return query
}
