package deploytest

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sideboard/sideboard/internal/testrig"
)

type prometheusServer struct{ testrig.Client }

func startPrometheus(t *testing.T, config string) prometheusServer {
	t.Helper()
	dir, addr := testrig.TempDir(t), testrig.FreeAddr(t)
	testrig.Start(t, testrig.Command{Path: testrig.Program(t, "prometheus"), Ready: testrig.Listening(addr), Args: []string{
		"--config.file=" + writeFile(t, filepath.Join(dir, "prometheus.yaml"), config),
		"--storage.tsdb.path=" + filepath.Join(dir, "data"), "--web.listen-address=" + addr,
	}})
	return prometheusServer{testrig.NewClient(t, "http://"+addr)}
}

// eventuallySome waits until a query has a result.
func (p prometheusServer) eventuallySome(t *testing.T, query string) {
	t.Helper()
	testrig.Eventually(t, func() error {
		reply := p.For(t).Get("/api/v1/query?query=" + url.QueryEscape(query))
		if !strings.Contains(reply.Body, `"metric":`) {
			return fmt.Errorf("%s has no result: %s", query, reply.Body)
		}
		return nil
	})
}
