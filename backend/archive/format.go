package archive

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sideboard/sideboard/internal/rank"
)

// docs/storage.md describes the format. A change that an older reader would misread needs a new version.
const (
	formatName    = "sideboard-archive"
	formatVersion = 1
	fileSuffix    = ".jsonl.gz"
)

// kind is what a file holds.
type kind string

const (
	// kindSubBoard has the last rows of an archived sub-board, and lists the parts that have the rest.
	kindSubBoard kind = "sub-board"
	kindPart     kind = "part"
	// kindLedger has writes that ledger_retention took from a sub-board in service.
	kindLedger kind = "ledger"
)

// file is an archive file: gzipped JSON, the header on the first line and then a record on each.
type file struct {
	header
	records []record
}

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Kind    kind   `json:"kind"`
	RankID  string `json:"rank_id"`
	TypeID  string `json:"type_id"`

	Board *rank.Definition `json:"board,omitzero"`
	Head  *headRecord      `json:"head,omitzero"`
	Parts []string         `json:"parts,omitempty"`
}

func newFile(k kind, sub rank.Sub) *file {
	return &file{header: header{Format: formatName, Version: formatVersion, Kind: k, RankID: sub.Board.ID, TypeID: sub.TypeID}}
}

// encode returns the file's bytes and its name, which ends in their SHA-256. So writing a file again, from
// any backend, never replaces other content, and a reader can tell damage from the name alone.
func (f *file) encode() (name string, content []byte, err error) {
	var buffer bytes.Buffer
	zip := gzip.NewWriter(&buffer)
	lines := jsontext.NewEncoder(zip)
	if err := json.MarshalEncode(lines, &f.header); err != nil {
		return "", nil, err
	}
	for i := range f.records {
		if err := json.MarshalEncode(lines, &f.records[i]); err != nil {
			return "", nil, err
		}
	}
	if err := zip.Close(); err != nil {
		return "", nil, err
	}
	return path.Join(folder(f.RankID), folder(f.TypeID), string(f.Kind)+"-"+checksum(buffer.Bytes())+fileSuffix), buffer.Bytes(), nil
}

func checksum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// folder makes an id safe in a path. Two ids may share a folder, since their files' names differ.
func folder(id string) string {
	name := []byte(id[:min(len(id), 100)])
	for i, c := range name {
		if rank.CheckName("", string(rune(c))) != nil || c == '.' && i == 0 {
			name[i] = '-'
		}
	}
	return string(name)
}

func decode(name string, content []byte) (*file, error) {
	if !strings.HasSuffix(name, "-"+checksum(content)+fileSuffix) {
		return nil, errors.New("it is damaged: its SHA-256 is not the one in its name")
	}
	zip, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	lines, f := jsontext.NewDecoder(zip), &file{}
	if err := json.UnmarshalDecode(lines, &f.header); err != nil {
		return nil, err
	}
	if f.Format != formatName || f.Version != formatVersion {
		return nil, fmt.Errorf("it is version %d of %q, and this backend reads version %d of %q", f.Version, f.Format, formatVersion, formatName)
	}
	for {
		var r record
		if err := json.UnmarshalDecode(lines, &r); errors.Is(err, io.EOF) {
			return f, nil
		} else if err != nil {
			return nil, err
		}
		f.records = append(f.records, r)
	}
}
