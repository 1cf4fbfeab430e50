package deploytest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sideboard/sideboard/internal/testrig"
)

type composeService struct {
	Command, Entrypoint []string
	Environment         map[string]string
	Volumes, Ports      []string
}

// The services' own commands, variables and files run here as local processes.
func TestTheComposeServicesMakeARoomHot(t *testing.T) {
	t.Parallel()
	testrig.Program(t, "curl")
	settings := map[string]string{
		"SQL_PASSWORD": "unused", "SIDEBOARD_SERVICE_TOKEN": "the-service-token", "SIDEBOARD_ADMIN_TOKEN": "the-admin-token",
	}
	file := os.Expand(readFile(t, root+"/compose.yaml"), func(reference string) string {
		name, _, _ := strings.Cut(reference, ":?")
		return settings[name]
	})
	services := decode[struct{ Services map[string]composeService }](t, file).Services

	backend, published := testrig.FreeAddr(t), testrig.FreeAddr(t)
	publishedPort := services["sidecar"].Ports[0][strings.LastIndex(services["sidecar"].Ports[0], ":"):]
	addresses := []string{
		"mariadb:3306/sideboard", afterUser(testrig.Database(t)), "redis:6379", testrig.Redis(t).Addr,
		"backend:7710", backend, ":7710", backend, ":7711", testrig.FreeAddr(t),
		"127.0.0.1:7700", testrig.FreeAddr(t), ":7701", testrig.FreeAddr(t), publishedPort, ":" + testrig.Port(published),
	}
	services["backend"].start(t, addresses, testrig.Listening(backend))
	services["sidecar"].start(t, addresses, testrig.Listening(published))
	services["room"].start(t, addresses, nil)

	host := testrig.NewClient(t, "http://"+published)
	host.Get("/api/rank/range?rank_id=demo-gifts&ruid=1").Want(401)
	wantDemoRoomHot(t, host.WithHeader("Authorization", "Bearer the-service-token"))
}

func (s composeService) start(t *testing.T, addresses []string, ready func() error) {
	t.Helper()
	var mounts []string
	for _, mount := range s.Volumes {
		parts := strings.Split(mount, ":")
		mounts = append(mounts, parts[1], filepath.Join(root, parts[0]))
	}
	local := strings.NewReplacer(append(mounts, addresses...)...)

	launcher := testrig.Launcher{T: t}
	for name, value := range s.Environment {
		launcher.Env = append(launcher.Env, name+"="+local.Replace(value))
	}
	command := testrig.Command{Path: testrig.Binary(t), Ready: ready}
	args := s.Command
	if len(s.Entrypoint) > 0 {
		command.Path, command.Forks, args = testrig.Program(t, s.Entrypoint[0]), true, s.Entrypoint[1:]
	}
	for _, arg := range args {
		command.Args = append(command.Args, local.Replace(arg))
	}
	launcher.Start(command)
}
